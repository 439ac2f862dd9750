//! As much of Markdown as the docs use.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub(super) struct Page {
    pub(super) name: String,
    pub(super) path: PathBuf,
    /// All that is outside of fences.
    prose: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    pub(super) heading: String,
    pub(super) language: String,
    pub(super) text: String,
}

fn heading(line: &str) -> Option<&str> {
    line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let entries = ["", "docs"].into_iter().flat_map(|name| fs::read_dir(Path::new(ROOT).join(name)).unwrap());
        let paths = entries.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|end| end == "md")).map(Self::at).collect()
    }

    pub(super) fn named(name: &str) -> Self {
        Self::at(Path::new(ROOT).join(name))
    }

    pub(super) fn at(path: PathBuf) -> Self {
        let (text, mut prose, mut blocks) = (fs::read_to_string(&path).unwrap(), String::new(), Vec::new());
        let mut parts = text.split("```");
        while let Some(outside) = parts.next() {
            prose += outside;
            let Some((language, text)) = parts.next().and_then(|inside| inside.split_once('\n')) else { continue };
            let heading = prose.lines().rev().find_map(heading).unwrap_or_default().into();
            blocks.push(Block { heading, language: language.into(), text: text.into() });
        }
        Self { name: path.file_name().unwrap().to_string_lossy().into(), path, prose, blocks }
    }

    /// Those of scripts, and those that are typed at a console.
    pub(super) fn shell_lines(&self) -> Vec<String> {
        let lines = |block: &Block| -> Vec<String> {
            let text = block.text.replace("\\\n", " ");
            match block.language.as_str() {
                "sh" => text.lines().map(Into::into).collect(),
                "console" => text.lines().filter_map(|line| line.strip_prefix("$ ")).map(Into::into).collect(),
                _ => Vec::new(),
            }
        };
        self.blocks.iter().flat_map(lines).collect()
    }

    pub(super) fn code_spans(&self) -> Vec<String> {
        self.prose.split('`').skip(1).step_by(2).map(|span| span.replace('\n', " ")).collect()
    }

    pub(super) fn links(&self) -> Vec<String> {
        self.prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0.into())).collect()
    }

    /// As GitHub makes them of the headings.
    pub(super) fn anchors(&self) -> Vec<String> {
        let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
        let anchor = |heading: &str| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-");
        self.prose.lines().filter_map(heading).map(anchor).collect()
    }
}
