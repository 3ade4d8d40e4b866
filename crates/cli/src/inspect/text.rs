//! Text for terminals and shells.

use jiff::Timestamp;

/// One line that cannot move the cursor, change colours or reorder what is around it.
pub fn safe(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        let is_layout = matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        );
        if character.is_control() || is_layout {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// One word of a POSIX shell command.
pub fn quote(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_@%+=:,./-".contains(it);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The two largest units, as in `45s`, `2m30s` or `3d`.
pub fn duration(seconds: i64) -> String {
    let (large, small) = match seconds {
        ..60 => return format!("{}s", seconds.max(0)),
        60..3600 => ((60, 'm'), (1, 's')),
        3600..86400 => ((3600, 'h'), (60, 'm')),
        _ => ((86400, 'd'), (3600, 'h')),
    };
    match seconds % large.0 / small.0 {
        0 => format!("{}{}", seconds / large.0, large.1),
        rest => format!("{}{}{rest}{}", seconds / large.0, large.1, small.1),
    }
}

pub fn age(since: Timestamp, now: Timestamp) -> String {
    duration(now.as_second() - since.as_second())
}

/// Aligned columns. The first row holds the headings.
pub fn table(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|it| safe(it)).collect()).collect();
    let width = |column| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell: &String| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_terminal_would_obey_is_spelled_out() {
        for (text, shown) in [
            ("naïve \"text\" \\", "naïve \"text\" \\"),
            ("\x1b[2Ja\r\nb", r"\u{1b}[2Ja\r\nb"),
            ("\u{9b}\u{7f}\u{202e}", r"\u{9b}\u{7f}\u{202e}"),
        ] {
            assert_eq!(safe(text), shown);
        }
    }

    #[test]
    fn a_shell_reads_a_quoted_word_back_unchanged() {
        for word in ["", "a.b/c=d", "my context", "it's", "$(echo a) `b` \"c\" \\ * ~ ; #", "{a,b}"]
        {
            let script = format!("printf '[%s]' {}", quote(word));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{word}]"));
        }
        assert_eq!(quote("a.b/c=d"), "a.b/c=d");
    }

    #[test]
    fn durations_keep_their_two_largest_units() {
        for (seconds, shown) in
            [(-3, "0s"), (59, "59s"), (60, "1m"), (150, "2m30s"), (3661, "1h1m"), (90_000, "1d1h")]
        {
            assert_eq!(duration(seconds), shown);
        }
    }
}
