//! Patterns of paths to leave alone, in the manner of rsync's.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use wasctl_proto::{ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub struct Excludes(Vec<(Pattern, bool)>);

impl Excludes {
    /// A pattern that starts with `/` matches from the top of the transfer, and any other at any depth.
    /// One that ends with `/` matches only directories.
    pub fn add(&mut self, pattern: &str) -> Result<()> {
        let bare = pattern.trim_end_matches('/');
        let whole =
            bare.strip_prefix('/').or_else(|| bare.strip_prefix("./")).map_or_else(|| format!("**/{bare}"), Into::into);
        let bad = |reason| ErrorKind::Invalid.because(format_args!("{pattern:?} is no pattern: {reason}"));
        if bare.is_empty() {
            return Err(bad("it is empty"));
        }
        let glob = Pattern::new(&as_glob(&whole, bare.contains(['*', '?', '['])).map_err(bad)?);
        self.0.push((glob.map_err(|error| bad(error.msg))?, pattern.ends_with('/')));
        Ok(())
    }

    /// Adds the lines of a file as rsync reads them, but refuses a rule that would bring a path back in.
    pub fn add_lines(&mut self, text: &str) -> Result<()> {
        for (line, number) in text.replace("\r\n", "\n").split(['\r', '\n']).map(str::trim).zip(1_u64..) {
            let added = if line.is_empty() || line.starts_with(['#', ';']) {
                Ok(())
            } else if line.starts_with("+ ") || line.starts_with('!') {
                Err(ErrorKind::Invalid.because(format_args!(
                    "{line:?} makes an exception, and only patterns to exclude are understood; narrow those instead"
                )))
            } else {
                self.add(line.strip_prefix("- ").unwrap_or(line))
            };
            added.map_err(|error| error.context(format_args!("line {number}")))?;
        }
        Ok(())
    }

    pub(crate) fn matches(&self, relative: &Path, is_directory: bool) -> bool {
        let how = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |(pattern, only_directories): &(Pattern, bool)| {
            (is_directory || !only_directories) && pattern.matches_with(&relative.to_string_lossy(), how)
        };
        self.0.iter().any(matches)
    }
}

/// Respells what `glob` would read otherwise than rsync, where a backslash is an escape only beside a wildcard.
fn as_glob(pattern: &str, has_wildcard: bool) -> Result<String, &'static str> {
    let (mut glob, mut rest) = (String::new(), pattern.chars().peekable());
    while let Some(next) = rest.next() {
        match next {
            '\\' if has_wildcard => glob += &Pattern::escape(&rest.next().ok_or("it ends in a backslash")?.to_string()),
            '[' => {
                let opening = if rest.next_if(|next| matches!(next, '^' | '!')).is_some() { "[!" } else { "[" };
                // The first member can be a bracket.
                let mut set = String::from_iter(rest.next());
                set.extend(std::iter::from_fn(|| rest.next_if(|next| *next != ']')));
                if set.contains('\\') || set.contains("[:") {
                    return Err("between brackets, list the characters or ranges themselves, such as [0-9]");
                }
                glob.extend([opening, &set]);
            }
            _ => glob.push(next),
        }
    }
    Ok(glob)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_at_any_depth_unless_it_is_anchored() {
        let mut excludes = Excludes::default();
        ["*.o", "/top", "cache/", "a/b", "/logs/**/old"].iter().for_each(|pattern| excludes.add(pattern).unwrap());
        let matches = |path: &&str| excludes.matches(Path::new(path), path.ends_with("cache"));
        assert!(["x.o", "d/.x.o", "top", "d/cache", "a/b", "d/a/b", "logs/1/2/old"].iter().all(matches));
        assert!(!["x.oo", "d/top", "aa/b", "d/logs/1/old"].iter().any(matches));
        assert!(!excludes.matches(Path::new("cache"), false));
        assert!(excludes.add("[").is_err() && excludes.add("").is_err());
    }

    #[test]
    fn sets_and_escapes_mean_what_they_do_to_rsync() {
        let mut excludes = Excludes::default();
        excludes.add_lines("*.[^c]\n\\#*#\n\\[old\\]*\nback\\slash\n[]x]y").unwrap();
        let matches = |path: &&str| excludes.matches(Path::new(path), false);
        assert!(["a.o", "#draft#", "[old] notes", "back\\slash", "]y"].iter().all(matches));
        assert!(!["a.c", "old", "backslash"].iter().any(matches));
        assert!(["*.[[:digit:]]", "*\\", "[a\\]]", "[^"].iter().all(|pattern| excludes.add(pattern).is_err()));
    }

    #[test]
    fn a_file_of_rsync_is_understood_or_refused() {
        let mut excludes = Excludes::default();
        excludes.add_lines("# note\r\n; note\r\n\r\n- *.o\r\ntmp \r\n").unwrap();
        assert_eq!(["a.o", "tmp", "; note"].map(|path| excludes.matches(Path::new(path), false)), [true, true, false]);
        for text in ["*.o\r\n+ keep.o", "*.o\n!keep.o"] {
            assert!(excludes.add_lines(text).unwrap_err().message.starts_with("line 2: "));
        }
    }
}
