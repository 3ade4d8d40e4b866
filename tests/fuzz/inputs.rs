//! Awkward values, and ways to damage a good input.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

pub const NUMBERS: &str = "0 1 -1 2 3 7 64 255 9999 10001 65536 1000000 2147483647 -2147483648 \
    2147483648 4294967296 9223372036854775807 -9223372036854775808 9223372036854775808 \
    18446744073709551615 18446744073709551616 0.5 -0.0 1e21 1e-7 5e-324 1.7976931348623157e308";

/// Of several widths, with case mappings that change the length, and invisible ones.
const LETTERS: &str =
    "é世😀ßİǅﬃµ١\u{0}\u{7f}\u{85}\u{a0}\u{301}\u{200b}\u{2028}\u{202e}\u{feff}\u{10ffff}";

/// One of the words of a list.
pub fn word(words: &'static str) -> impl Strategy<Value = String> + Clone {
    select(words.split_whitespace().map(String::from).collect::<Vec<_>>())
}

pub fn odd_text() -> BoxedStrategy<String> {
    let letter = prop_oneof![
        3 => select(LETTERS.chars().collect::<Vec<_>>()),
        4 => proptest::char::range(' ', '~'),
        1 => select(vec!['\n', '\r', '\t', ' ', '.', '-', '/', '%', '[', '"']),
        1 => any::<char>(),
    ];
    let meaningful = "v1.34.3 v18446744073709551615.18446744073709551615.0 1.2.3-a+b 25% \
        99999999999% -1% [3-5] [5-3] 1h30m 2562048h -5s 10.0.0.0/8 ::/129 fe80::1%eth0 a.b/v1 a/b/c \
        {{.random}} {{ * builtin builtin.cluster.name a[0].b /spec/a/- 2026-01-02T03:04:05Z";
    prop_oneof![4 => vec(letter, 0..8).prop_map(String::from_iter), 1 => word(NUMBERS), 2 => word(meaningful)]
        .boxed()
}

/// Pieces of a language in any order.
pub fn soup(words: &'static str) -> impl Strategy<Value = String> {
    vec(prop_oneof![10 => word(words), 2 => word(NUMBERS), 1 => odd_text()], 0..8)
        .prop_map(|pieces| pieces.concat())
}

/// Any JSON, with more than its share of extremes.
pub fn odd_json() -> BoxedStrategy<Value> {
    let leaf = prop_oneof![
        2 => select(vec![json!(null), json!(true), json!(false), json!({}), json!([]), json!("")]),
        2 => word(NUMBERS).prop_map(|number| number.parse().unwrap()),
        4 => odd_text().prop_map(Value::from),
    ];
    let tree = leaf.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((odd_text(), inner), 0..3).prop_map(Value::from_iter),
        ]
    });
    // serde_json reads 128 levels.
    let deep =
        (select(vec![30, 63, 65, 100, 115, 130]), any::<bool>()).prop_map(|(depth, is_list)| {
            (0..depth).fold(json!(1), |inner, _| match is_list {
                true => Value::Array(vec![inner]),
                false => Value::from_iter([("a", inner)]),
            })
        });
    let long = (odd_text(), select(vec![64, 300, 5000]))
        .prop_map(|(text, times)| text.repeat(times).into());
    prop_oneof![20 => tree, 1 => deep, 1 => long].boxed()
}

/// `original` with a few spans dropped, replaced or repeated, and at most `longest` bytes.
pub fn damaged_bytes(
    original: impl Strategy<Value = Vec<u8>>,
    longest: usize,
) -> impl Strategy<Value = Vec<u8>> {
    let insert =
        prop_oneof![4 => odd_text().prop_map(String::into_bytes), 1 => vec(any::<u8>(), 0..3)];
    let times = select(vec![0, 0, 0, 1, 1, 2, 200, 5000]);
    let edit = (any::<Index>(), 0..8_usize, times, proptest::option::of(insert));
    (original, vec(edit, 0..3)).prop_map(move |(mut bytes, edits)| {
        for (place, length, times, insert) in edits {
            let start = place.index(bytes.len() + 1);
            let span = start..bytes.len().min(start + length);
            let room = longest.saturating_sub(bytes.len()) / length.max(1);
            let repeated = bytes[span.clone()].repeat(times.min(room + 1));
            bytes.splice(span, repeated.into_iter().chain(insert.unwrap_or_default()));
        }
        bytes.truncate(longest);
        bytes
    })
}

pub fn damaged_text(
    original: impl Strategy<Value = String>,
    longest: usize,
) -> impl Strategy<Value = String> {
    damaged_bytes(original.prop_map(String::into_bytes), longest)
        .prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

#[derive(Clone, Debug)]
enum Edit {
    Replace(Value),
    /// Keeps the type, so that the object still decodes and the rules get to see it.
    Vary(String, i32),
    Remove,
    Add(String, Value),
    Repeat(usize),
}

/// `original` with a few of its parts edited, each part as likely as any other.
pub fn damaged_json(original: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    let integers = select(vec![0, -1, 1, 29, i32::MAX, i32::MIN]);
    let edit = prop_oneof![
        3 => odd_json().prop_map(Edit::Replace),
        6 => (odd_text(), integers).prop_map(|(text, number)| Edit::Vary(text, number)),
        2 => Just(Edit::Remove),
        1 => (odd_text(), odd_json()).prop_map(|(name, value)| Edit::Add(name, value)),
        1 => select(vec![2, 20]).prop_map(Edit::Repeat),
    ];
    (original, vec((any::<Index>(), edit), 0..4)).prop_map(|(mut value, edits)| {
        for (place, edit) in edits {
            let mut position = place.index(count_parts(&value));
            apply(part(&mut value, &mut position).unwrap(), edit);
        }
        value
    })
}

fn count_parts(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_parts).sum(),
        Value::Object(members) => members.values().map(count_parts).sum(),
        _ => 0,
    }
}

fn part<'a>(value: &'a mut Value, position: &mut usize) -> Option<&'a mut Value> {
    let Some(later) = position.checked_sub(1) else { return Some(value) };
    *position = later;
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| part(item, position)),
        Value::Object(members) => members.values_mut().find_map(|member| part(member, position)),
        _ => None,
    }
}

fn apply(part: &mut Value, edit: Edit) {
    match (edit, part) {
        (Edit::Replace(new), part) => *part = new,
        (Edit::Vary(new, _), Value::String(text)) => *text = new,
        (Edit::Vary(_, new), Value::Number(number)) => *number = new.into(),
        (Edit::Vary(..), Value::Bool(flag)) => *flag = !*flag,
        (Edit::Vary(..), _) => {}
        (Edit::Remove, Value::Object(members)) => {
            let first = members.keys().next().cloned();
            members.remove(&first.unwrap_or_default());
        }
        (Edit::Add(name, new), Value::Object(members)) => drop(members.insert(name, new)),
        (Edit::Add(_, new), Value::Array(items)) => items.push(new),
        (Edit::Repeat(times), Value::Array(items)) => *items = vec![items.clone(); times].concat(),
        (Edit::Repeat(times), Value::String(text)) => *text = text.repeat(times),
        (_, part) => *part = Value::Null,
    }
}
