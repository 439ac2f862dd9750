use wasctl_proto::api::{Inode, InodeId};

use super::*;
use crate::encoding::{key, to_row};
use crate::files::names::entries::entry_row;
use crate::files::names::hidden::hidden_row;

type Rows = BTreeMap<(DirectoryId, Bytes), Row>;

const BOX: DirectoryId = DirectoryId { container: 1, area: 1, number: 1 };
const SUB: DirectoryId = DirectoryId { container: 1, area: 2, number: 2 };

fn put_node(rows: &mut Rows, inode: Inode, life: Life, inline: bool) {
    let place = (inode.id.home, key(INODE, &[inode.id.number]));
    rows.insert(place, Node { life, inline: inline.then(Vec::new), ..Node::new(inode) }.into_row().unwrap());
}

fn directory(id: DirectoryId, parent: Option<DirectoryId>, links: u32) -> Inode {
    Inode { id: id.inode(), mode: mode::DIRECTORY, links, parent, ..Inode::default() }
}

fn file() -> Inode {
    let id = InodeId { home: BOX, number: 3 };
    Inode { id, mode: mode::REGULAR, links: 2, size: 9, stored: 4, ..Inode::default() }
}

fn put_piece(rows: &mut Rows, end: u64) {
    let row = Row { blobs: vec![Blob::Attached("ab".into())], ..to_row(&()).unwrap() };
    rows.insert((BOX, key(PIECE, &[3, end])), row);
}

fn put_entry(rows: &mut Rows, parent: DirectoryId, key: &'static str, inode: &Inode) {
    rows.insert((parent, key.into()), entry_row(inode.id, inode.file_type(), None).unwrap());
}

/// The inodes at fault after `damage` to a container with a subdirectory, and a file that is in both.
fn faulty(damage: impl FnOnce(&mut Rows)) -> Vec<u64> {
    let (mut rows, top) = (Rows::new(), DirectoryId::TOP);
    let (container, sub) = (directory(BOX, Some(top), 3), directory(SUB, Some(BOX), 2));
    put_entry(&mut rows, top, "ebox/", &container);
    put_entry(&mut rows, BOX, "esub/", &sub);
    put_entry(&mut rows, BOX, "efile", &file());
    put_entry(&mut rows, SUB, "elink", &file());
    for inode in [directory(top, None, 3), container, sub, file()] {
        put_node(&mut rows, inode, Life::Named, false);
    }
    put_piece(&mut rows, 2);
    put_piece(&mut rows, 9);
    damage(&mut rows);
    let mut audit = Audit::default();
    rows.into_iter().for_each(|((directory, key), row)| audit.take(directory, &key, row));
    audit.finish();
    audit.faults.iter().map(|(number, _)| *number).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn each_broken_invariant_is_laid_at_the_right_inode() {
    assert_eq!(faulty(|_| {}), [0_u64; 0]);
    for lost in [(SUB, "elink".into()), (BOX, key(INODE, &[3])), (BOX, key(PIECE, &[3, 9]))] {
        assert_eq!(faulty(|rows| drop(rows.remove(&lost))), [3], "{lost:?}");
    }
    assert_eq!(faulty(|rows| put_piece(rows, 3)), [3]);
    assert_eq!(faulty(|rows| put_node(rows, file(), Life::Named, true)), [3]);
    assert_eq!(faulty(|rows| put_node(rows, file(), Life::Unlinked, false)), [3]);
    assert_eq!(faulty(|rows| drop(rows.insert((BOX, key(ORPHAN, &[3])), Row::default()))), [3]);
    assert_eq!(faulty(|rows| drop(rows.insert((BOX, "ebad".into()), Row::default()))), [1]);
    assert_eq!(faulty(|rows| put_node(rows, directory(SUB, Some(BOX), 3), Life::Named, true)), [2]);
    assert_eq!(faulty(|rows| put_node(rows, directory(SUB, Some(SUB), 2), Life::Named, true)), [2]);
    let spelled = |other: &'static str| entry_row(file().id, mode::REGULAR, Some(other.into())).unwrap();
    assert_eq!(faulty(|rows| drop(rows.insert((BOX, "efile".into()), spelled("key")))), [3]);
    assert_eq!(faulty(|rows| drop(rows.insert((BOX, "kkey".into()), spelled("file")))), [3]);
    assert_eq!(faulty(|rows| put_entry(rows, BOX, "h", &file())), [3]);
    assert_eq!(faulty(|rows| drop(rows.insert((BOX, key(BLOCKS, &[4])), Row::default()))), [4]);
    let looped = faulty(|rows| {
        rows.remove(&(BOX, "esub/".into()));
        put_node(rows, directory(BOX, Some(DirectoryId::TOP), 2), Life::Named, true);
        put_node(rows, directory(SUB, Some(SUB), 3), Life::Named, true);
        put_entry(rows, SUB, "esub/", &directory(SUB, None, 3));
    });
    assert_eq!(looped, [2]);
    let unlisted = faulty(|rows| {
        put_node(rows, Inode { links: 3, ..file() }, Life::Named, false);
        rows.insert(
            (BOX, hidden_row(Hidden::Version, b"file", 100)),
            entry_row(file().id, mode::REGULAR, None).unwrap(),
        );
    });
    assert_eq!(unlisted, [1]);
}
