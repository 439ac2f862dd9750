//! What a POSIX file system does, as plainly as it can be said.

use std::collections::BTreeMap;

use wasctl_fuse::tree::Errno;
use wasctl_proto::api::Replacement;

/// A refusal holds each error that applies. POSIX leaves open which of them is given.
pub(crate) type Expected<T> = Result<T, Vec<Errno>>;

#[derive(Default)]
pub(crate) struct Node {
    pub(crate) entries: Option<BTreeMap<String, usize>>,
    pub(crate) content: Vec<u8>,
    pub(crate) permissions: u32,
}

/// Nodes are never deleted, so an open file is just an index. The first is the root.
pub(crate) struct Model {
    pub(crate) nodes: Vec<Node>,
}

fn refuse_if(reasons: impl IntoIterator<Item = (bool, Errno)>) -> Expected<()> {
    let errors: Vec<_> = reasons.into_iter().filter_map(|(applies, errno)| applies.then_some(errno)).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn both<A, B>(one: Expected<A>, other: Expected<B>) -> Expected<(A, B)> {
    match (one, other) {
        (Ok(one), Ok(other)) => Ok((one, other)),
        (one, other) => Err(one.err().into_iter().chain(other.err()).flatten().collect()),
    }
}

impl Model {
    pub(crate) fn new() -> Self {
        Self { nodes: vec![Node { entries: Some(BTreeMap::new()), permissions: 0o755, ..Node::default() }] }
    }

    pub(crate) fn is_directory(&self, node: usize) -> bool {
        self.nodes[node].entries.is_some()
    }

    pub(crate) fn entries(&self, node: usize) -> Expected<&BTreeMap<String, usize>> {
        self.nodes[node].entries.as_ref().ok_or(vec![Errno::NOTDIR])
    }

    fn entries_mut(&mut self, node: usize) -> &mut BTreeMap<String, usize> {
        self.nodes[node].entries.as_mut().unwrap()
    }

    pub(crate) fn find(&self, path: &str) -> Expected<usize> {
        let step = |node, name| self.entries(node)?.get(name).copied().ok_or(vec![Errno::NOENT]);
        path.split('/').filter(|name| !name.is_empty()).try_fold(0, step)
    }

    pub(crate) fn file(&self, path: &str) -> Expected<usize> {
        let node = self.find(path)?;
        refuse_if([(self.is_directory(node), Errno::ISDIR)]).map(|()| node)
    }

    /// The directory, the name in it, and what that stands for.
    fn place(&self, path: &str) -> Expected<(usize, String, Option<usize>)> {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let parent = self.find(parent)?;
        Ok((parent, name.into(), self.entries(parent)?.get(name).copied()))
    }

    /// Each path, with its node.
    pub(crate) fn paths(&self) -> Vec<(String, usize)> {
        let (mut paths, mut next) = (vec![(String::new(), 0)], 0);
        while let Some((path, node)) = paths.get(next).cloned() {
            let children = self.nodes[node].entries.iter().flatten();
            paths.extend(
                children.map(|(name, &child)| (format!("{path}/{name}").trim_start_matches('/').into(), child)),
            );
            next += 1;
        }
        paths
    }

    pub(crate) fn links(&self, node: usize) -> u32 {
        match &self.nodes[node].entries {
            Some(entries) => 2 + entries.values().filter(|&&child| self.is_directory(child)).count() as u32,
            None => self.paths().iter().filter(|(_, other)| *other == node).count() as u32,
        }
    }

    pub(crate) fn create(&mut self, path: &str, is_directory: bool, exclusive: bool) -> Expected<usize> {
        match self.place(path)? {
            (_, _, Some(_)) if exclusive => Err(vec![Errno::EXIST]),
            (_, _, Some(_)) => self.file(path),
            (parent, name, None) => {
                let (node, permissions) = (self.nodes.len(), if is_directory { 0o755 } else { 0o644 });
                self.nodes.push(Node { entries: is_directory.then(BTreeMap::new), permissions, content: Vec::new() });
                self.entries_mut(parent).insert(name, node);
                Ok(node)
            }
        }
    }

    pub(crate) fn link(&mut self, from: &str, to: &str) -> Expected<()> {
        let (node, (parent, name, old)) = both(self.file(from), self.place(to))?;
        refuse_if([(old.is_some(), Errno::EXIST)])?;
        self.entries_mut(parent).insert(name, node);
        Ok(())
    }

    fn reasons_to_keep(&self, node: usize, as_directory: bool) -> [(bool, Errno); 3] {
        let entries = self.nodes[node].entries.as_ref();
        [
            (as_directory && entries.is_none(), Errno::NOTDIR),
            (!as_directory && entries.is_some(), Errno::ISDIR),
            (as_directory && entries.is_some_and(|entries| !entries.is_empty()), Errno::NOTEMPTY),
        ]
    }

    pub(crate) fn remove(&mut self, path: &str, is_directory: bool) -> Expected<()> {
        let (parent, name, node) = self.place(path)?;
        refuse_if(self.reasons_to_keep(node.ok_or(vec![Errno::NOENT])?, is_directory))?;
        self.entries_mut(parent).remove(&name);
        Ok(())
    }

    pub(crate) fn rename(&mut self, from: &str, to: &str, replacement: Replacement) -> Expected<()> {
        let ((source, name, _), (target, to_name, old)) =
            both(self.place(from), self.place(to)).map_err(|mut errors| {
                errors.extend(self.find(from).err().into_iter().flatten());
                errors
            })?;
        let (moved, exchange) = (self.find(from)?, replacement == Replacement::Exchange);
        let is_within = |inner: &str, outer: &str| inner.starts_with(&format!("{outer}/"));
        let replaced = old.filter(|&old| old != moved && replacement == Replacement::Allow);
        let reasons = [
            (is_within(to, from) || (exchange && is_within(from, to)), Errno::INVAL),
            (old.is_some() && replacement == Replacement::Refuse, Errno::EXIST),
            (old.is_none() && exchange, Errno::NOENT),
        ];
        refuse_if(
            reasons
                .into_iter()
                .chain(replaced.into_iter().flat_map(|old| self.reasons_to_keep(old, self.is_directory(moved)))),
        )?;
        if old != Some(moved) {
            self.entries_mut(source).remove(&name);
            self.entries_mut(target).insert(to_name, moved);
            self.entries_mut(source).extend(old.filter(|_| exchange).map(|old| (name, old)));
        }
        Ok(())
    }
}
