//! The parts of a zip file, and the relationships between them.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Read};

use percent_encoding::percent_decode_str;
use zip::ZipArchive;

use crate::room::{OVERHEAD, Room};
use crate::tree::{Node, Tree};
use crate::xml::{Token, Xml};
use crate::{Result, damaged};

/// What the zip's index and ours hold for an entry, besides its name.
const ENTRY_BYTES: usize = 600;
/// XML that streams by takes time but no memory, so a multiple of the room may be unpacked.
const UNPACKED_PER_ROOM: u64 = 16;
/// Deflate reaches 1,000 to 1 only on filler.
const BOMB_RATIO: u64 = 400;

pub(crate) struct Package<'a> {
    pub(crate) room: &'a Room,
    pub(crate) bytes: &'a [u8],
    archive: ZipArchive<Cursor<&'a [u8]>>,
    indexes: BTreeMap<String, usize>,
    may_unpack: Cell<u64>,
}

impl<'a> Package<'a> {
    pub(crate) fn new(bytes: &'a [u8], room: &'a Room) -> Result<Self> {
        let entries = memchr::memmem::find_iter(bytes, b"PK\x01\x02").count();
        room.take(entries.saturating_mul(ENTRY_BYTES))?;
        let archive = ZipArchive::new(Cursor::new(bytes))
            .map_err(|cause| damaged(format_args!("it may be cut short: {cause}")))?;
        room.take(archive.file_names_raw().map(|name| name.len() * 3).sum())?;
        let names = archive.file_names().map(|name| key(&name.unwrap_or_default()));
        let may_unpack = Cell::new((room.left() as u64).saturating_mul(UNPACKED_PER_ROOM));
        Ok(Self { room, bytes, indexes: names.zip(0..).collect(), archive, may_unpack })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.indexes.keys().map(String::as_str)
    }

    pub(crate) fn has(&self, part: &str) -> bool {
        self.indexes.contains_key(&key(part))
    }

    /// Gives `read` a part's bytes.
    pub(crate) fn unpack<T>(
        &self,
        part: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let index =
            self.indexes.get(&key(part)).ok_or_else(|| damaged(format!("it lacks `{part}`")))?;
        let mut archive = self.archive.clone();
        let file = archive.by_index(*index).map_err(|cause| match cause {
            zip::result::ZipError::UnsupportedArchive(zip::result::ZipError::PASSWORD_REQUIRED) => {
                crate::format::ENCRYPTED.to_owned()
            }
            _ => format!("part `{part}`: {}", damaged(cause)),
        })?;
        let size = file.size();
        let is_bomb = size > self.room.left() as u64 && size / BOMB_RATIO > file.compressed_size();
        if is_bomb || size > self.may_unpack.get() {
            let exceeded = self.room.exceeded();
            return Err(format!("part `{part}` unpacks to {size} bytes: {exceeded}"));
        }
        self.may_unpack.set(self.may_unpack.get() - size);
        // The size may be a lie. One byte more lets a true part reach its checksum.
        read(&mut file.take(size + 1))
    }

    pub(crate) fn stream<T>(
        &self,
        part: &str,
        read: impl FnOnce(&mut Xml<'_>) -> Result<T>,
    ) -> Result<T> {
        self.unpack(part, |source| read(&mut Xml::new(part, source, self.room)?))
    }

    /// A part's root element.
    pub(crate) fn tree(&self, part: &str) -> Result<Tree<'a>> {
        self.stream(part, |xml| {
            while let Some(token) = xml.next()? {
                if let Token::Open(tag) = token {
                    return Tree::read(Node::new(&tag), xml, self.room);
                }
            }
            Err(format!("part `{part}`: {}", damaged("it holds no XML")))
        })
    }

    /// A part's root element, or an empty one if there is no such part.
    pub(crate) fn optional(&self, part: &str) -> Result<Tree<'a>> {
        if self.has(part) { self.tree(part) } else { Ok(Tree::empty(self.room)) }
    }

    /// The relationships of a part. Those of `""` are the package's own.
    pub(crate) fn links(&self, part: &str) -> Result<Links> {
        let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
        let mut links = Links::default();
        for link in self.optional(&format!("{folder}/_rels/{name}.rels"))?.all("Relationship") {
            let [id, kind, target] =
                ["Id", "Type", "Target"].map(|name| link.attribute(name).unwrap_or_default());
            let kind = kind.rsplit('/').next().unwrap_or_default();
            self.room.take(id.len() + kind.len() + folder.len() + target.len() + 12 * OVERHEAD)?;
            let target = match link.attribute("TargetMode") {
                Some("External") => target.to_owned(),
                _ => resolve(folder, target),
            };
            links.indexes.insert(id.to_owned(), links.targets.len());
            links.targets.push((kind.to_owned(), target));
        }
        Ok(links)
    }
}

/// Where a part's relationships lead: to a part's name, or to a URL.
#[derive(Default)]
pub(crate) struct Links {
    indexes: HashMap<String, usize>,
    targets: Vec<(String, String)>,
}

impl Links {
    pub(crate) fn target(&self, id: &str) -> Option<&str> {
        Some(&self.targets[*self.indexes.get(id)?].1)
    }

    /// The first target whose relationship's type ends in `/kind`.
    pub(crate) fn of_kind(&self, kind: &str) -> Option<&str> {
        self.targets.iter().find(|(other, _)| other == kind).map(|(_, target)| target.as_str())
    }
}

/// Writers differ in a name's case, slashes and escapes.
fn key(part: &str) -> String {
    let part = percent_decode_str(part).decode_utf8_lossy().replace('\\', "/");
    part.trim_start_matches("./").trim_start_matches('/').to_ascii_lowercase()
}

fn resolve(folder: &str, target: &str) -> String {
    let folder = if target.starts_with('/') { "" } else { folder };
    let mut path = String::new();
    for step in folder.split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => path.truncate(path.rfind('/').unwrap_or(0)),
            _ => path.extend([if path.is_empty() { "" } else { "/" }, step]),
        }
    }
    path
}
