//! Commands to paste into a shell.

/// The words, each quoted if a shell would otherwise make anything of it.
pub(crate) fn line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// What cannot be seen, or would not survive copying from a page, is written as escapes. Bash, zsh and ksh read those.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:,@+".contains(c);
    let is_visible = |c: char| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric();
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else if word.chars().all(is_visible) {
        format!("'{}'", word.replace('\'', r"'\''"))
    } else {
        format!("$'{}'", word.as_bytes().escape_ascii())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_gives_back_the_very_words() {
        let words =
            ["plain/a-1", "", "two words", "it's", "$HOME `x` !y \\ \"*\"", "a\n'b'\tc\\", "é\u{202e}f", "~", "=é"];
        let script = format!(r"printf '%s\0' {}", line(words));
        assert!(script.chars().all(|c| !c.is_control() && c != '\u{202e}'), "{script}");
        let printed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
        assert_eq!(String::from_utf8(printed).unwrap().split_terminator('\0').collect::<Vec<_>>(), words);
    }
}
