//! zip and tar, in memory.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Cursor, Read, Write};

use library_kit::{Failure, Packed, Result, answer_room, error, fail, size};
use serde::Deserialize;
use serde_bytes::{ByteBuf, Bytes};
use tar::EntryType;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::compression::decompressing;

/// The start of 1980, the first time that a zip can hold. With a fixed one, the same files give the same bytes.
const MODIFIED: u64 = 315_532_800;

#[derive(Deserialize)]
pub struct NewFile<'a> {
    path: &'a str,
    #[serde(borrow)]
    content: &'a Bytes,
    mode: u32,
}

/// The files of an archive that is being read.
struct Files<'a> {
    format: &'static str,
    wanted: Option<BTreeSet<&'a str>>,
    packed: &'a mut Packed,
    count: usize,
}

pub fn damaged(format: &str, cause: impl Display) -> Failure {
    error!(
        InvalidDocument,
        "The {format} cannot be read: {cause}. Check what kind of file it is, and that it is whole."
    )
}

/// Unpacks as much as there is room for.
pub fn unpack(what: &str, source: impl Read, packed: &mut Packed, advice: &str) -> Result<()> {
    if !packed.read(source).map_err(|cause| damaged(what, cause))? {
        let most = size(answer_room());
        fail!(
            TooLarge,
            "The {what} unpacks to more than the {most} that this run has room for. {advice}."
        );
    }
    Ok(())
}

/// Relative, with forward slashes. A `..` would let an archive choose where its files are written.
fn plain_path(name: &str) -> Option<String> {
    let parts: Vec<_> = name.split(['/', '\\']).filter(|it| !matches!(*it, "" | ".")).collect();
    (!parts.is_empty() && !parts.contains(&"..")).then(|| parts.join("/"))
}

impl<'a> Files<'a> {
    fn gather(
        format: &'static str,
        wanted: Option<BTreeSet<&str>>,
        body: impl FnOnce(&mut Files<'_>) -> Result<()>,
    ) -> Result<Packed> {
        let mut packed = Packed::default();
        let all = packed.array();
        let mut files = Files { format, wanted, packed: &mut packed, count: 0 };
        body(&mut files)?;
        let count = files.count;
        packed.end(all, count);
        Ok(packed)
    }

    /// `content` is read only if it is wanted.
    fn add<R: Read>(
        &mut self,
        name: &str,
        length: u64,
        mode: u32,
        link: Option<&str>,
        content: impl FnOnce() -> Result<R>,
    ) -> Result<()> {
        let (format, packed) = (self.format, &mut *self.packed);
        let Some(path) = plain_path(name) else {
            fail!(
                InvalidDocument,
                "The {format} holds `{name}`, which leads out of its folder. Do not trust it."
            );
        };
        // macOS adds these for what its file system knows of each file.
        if path.starts_with("__MACOSX/")
            || path.rsplit('/').next().is_some_and(|it| it.starts_with("._"))
        {
            return Ok(());
        }
        let is_wanted = self.wanted.as_ref().is_none_or(|wanted| wanted.contains(&*path));
        let entry = packed.object();
        packed.end(entry, 3 + usize::from(link.is_some()) + usize::from(is_wanted));
        ["path", &path, "size"].into_iter().for_each(|text| packed.text(text));
        packed.integer(length as i64);
        packed.text("mode");
        packed.integer((mode & 0o777).into());
        link.into_iter().flat_map(|target| ["link", target]).for_each(|text| packed.text(text));
        self.count += 1;
        if is_wanted {
            packed.text("bytes");
            let advice = format!(
                "See its sizes with {format}.list, and read a few files at a time with {{ paths }}"
            );
            unpack(&format!("{format}, at `{path}`,"), content()?, packed, &advice)?;
        }
        if !packed.has_room() {
            fail!(TooLarge, "The {format} has more files than this run has room for.");
        }
        Ok(())
    }
}

pub fn read_zip((bytes, wanted): (&Bytes, Option<BTreeSet<&str>>)) -> Result<Packed> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged("zip", cause))?;
    Files::gather("zip", wanted, |files| {
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(|cause| damaged("zip", cause))?;
            let name = entry.name().map_err(|cause| damaged("zip", cause))?.into_owned();
            let (length, mode) = (entry.size(), entry.unix_mode().unwrap_or(0o644));
            let (is_folder, is_link, is_encrypted) =
                (entry.is_dir(), entry.is_symlink(), entry.encrypted());
            drop(entry);
            let mut link = None;
            if is_link {
                let target = archive.by_index(index).map_err(|cause| damaged("zip", cause))?;
                link = Some(
                    io::read_to_string(target.take(4096)).map_err(|cause| damaged("zip", cause))?,
                );
            }
            let (archive, name) = (&mut archive, &*name);
            let content = move || match { archive }.by_index(index) {
                Err(_) if is_encrypted => fail!(
                    PasswordRequired,
                    "`{name}` in the zip is encrypted. Ask for a copy that is not."
                ),
                opened => Ok(opened.map_err(|cause| damaged("zip", cause))?.take(if is_link {
                    0
                } else {
                    u64::MAX
                })),
            };
            if !is_folder {
                files.add(name, length, mode, link.as_deref(), content)?;
            }
        }
        Ok(())
    })
}

pub fn read_tar((bytes, wanted): (&Bytes, Option<BTreeSet<&str>>)) -> Result<Packed> {
    if bytes.is_empty() {
        return Err(damaged("tar", "it is empty"));
    }
    let source = decompressing(bytes)?.unwrap_or_else(|| Box::new(&bytes[..]));
    // The crate's own words would quote the bytes that it took for a name.
    let damaged = |_| damaged("tar", "an entry is damaged or cut short");
    Files::gather("tar", wanted, |files| {
        let mut archive = tar::Archive::new(source);
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let kind = entry.header().entry_type();
            if kind.is_dir()
                || kind == EntryType::XGlobalHeader
                || entry.path_bytes().ends_with(b"/")
            {
                continue;
            }
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let link = entry.link_name_bytes().map(|it| String::from_utf8_lossy(&it).into_owned());
            let mode = entry.header().mode().unwrap_or(0o644);
            files.add(&name, entry.size(), mode, link.as_deref(), || Ok(&mut entry))?;
        }
        // The compression's checksum comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(damaged)
    })
}

/// Calls `write` with each file and its plain path.
fn each_new(
    format: &str,
    files: &[NewFile<'_>],
    mut write: impl FnMut(&str, &NewFile<'_>) -> io::Result<()>,
) -> Result<()> {
    let mut seen = BTreeSet::new();
    for file in files {
        let Some(path) = plain_path(file.path).filter(|path| seen.insert(path.clone())) else {
            fail!(
                BadRequest,
                "{format}.write: `{}` is empty, has `..` or is there twice. Give each file a path of its own.",
                file.path
            );
        };
        write(&path, file)
            .map_err(|cause| error!(BadRequest, "{format}.write: `{path}`: {cause}."))?;
    }
    Ok(())
}

pub fn written(bytes: io::Result<Vec<u8>>) -> Result<ByteBuf> {
    bytes.map(ByteBuf::from).map_err(|cause| error!(TooLarge, "It cannot be written: {cause}."))
}

pub fn write_zip((files,): (Vec<NewFile<'_>>,)) -> Result<ByteBuf> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    each_new("zip", &files, |path, file| {
        let mut options = SimpleFileOptions::default().unix_permissions(file.mode);
        // OpenDocument and EPUB files are known by this one, which must be readable as it lies.
        if path == "mimetype" {
            options = options.compression_method(zip::CompressionMethod::Stored);
        }
        archive.start_file(path, options)?;
        archive.write_all(file.content)
    })?;
    written(archive.finish().map(Cursor::into_inner).map_err(Into::into))
}

pub fn write_tar((files,): (Vec<NewFile<'_>>,)) -> Result<ByteBuf> {
    let mut archive = tar::Builder::new(Vec::new());
    each_new("tar", &files, |path, file| {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.content.len() as u64);
        header.set_mode(file.mode);
        header.set_mtime(MODIFIED);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, path, &file.content[..])
    })?;
    written(archive.into_inner())
}
