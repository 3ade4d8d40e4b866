//! Measures and edits JSON text without building values.

/// Follows JSON a byte at a time. It does not check that the text is valid.
#[derive(Default)]
pub struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// How many objects and lists are open after this byte.
    #[inline]
    pub fn step(&mut self, byte: u8) -> usize {
        match (self.is_in_string, byte) {
            (true, _) if self.is_escaped => self.is_escaped = false,
            (true, b'\\') => self.is_escaped = true,
            (_, b'"') => self.is_in_string = !self.is_in_string,
            (false, b'{' | b'[') => self.depth += 1,
            (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.depth
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }
}

/// The text with null in place of each object and list that is more than `deepest` levels down.
pub fn cut_below(json: &[u8], deepest: usize) -> Vec<u8> {
    let mut nesting = Nesting::default();
    let mut kept = Vec::with_capacity(json.len());
    for &byte in json {
        match (nesting.depth() > deepest, nesting.step(byte) > deepest) {
            (false, false) => kept.push(byte),
            (false, true) => kept.extend(b"null"),
            (true, _) => {}
        }
    }
    kept
}

/// Where `part`, a slice of `json`, begins in it.
pub(crate) fn offset(json: &str, part: &str) -> usize {
    part.as_ptr().addr() - json.as_ptr().addr()
}

/// Each part is a slice of `json`, with what takes its place.
pub fn replace(json: &str, mut parts: Vec<(&str, &str)>) -> String {
    parts.sort_by_key(|(part, _)| part.as_ptr());
    let (mut result, mut copied) = (String::with_capacity(json.len()), 0);
    for (part, substitute) in parts {
        let start = offset(json, part);
        result.extend([&json[copied..start], substitute]);
        copied = start + part.len();
    }
    result + &json[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_too_deep_is_cut() {
        let json = br#"{"a": [[{"b": "]\"}"}], "[[[", {}], "c\\": 1}"#;
        assert_eq!(cut_below(json, 2), br#"{"a": [null, "[[[", null], "c\\": 1}"#);
        assert_eq!(cut_below(json, 4), json);
    }
}
