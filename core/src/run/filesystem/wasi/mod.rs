//! `wasi:filesystem`, for a guest in any language. It converts, and decides nothing.

mod convert;
mod streams;

use std::io::ErrorKind;

use wasmtime::component::{HasData, Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use self::streams::Stream;
use super::{Descriptor, Fault, Filesystem, OpenOptions};
use crate::run::Run;
use crate::run::meter::Memory;
use crate::workspace::Kind;

const MAX_PATH_BYTES: usize = 4096;

/// A handle is a number, so the table can hold our own type under WASI's.
type Handle = Resource<types::Descriptor>;

/// The rest of a folder's entries, and the memory that they count as.
struct Listing(std::vec::IntoIter<(String, Kind)>, #[expect(dead_code)] Memory);

struct HasFilesystem;

impl HasData for HasFilesystem {
    type Data<'a> = Filesystem<'a>;
}

/// `wasi:io` must be linked to the run's own table of resources, if the guest uses streams.
pub fn add_to_linker<T: AsMut<Run> + Send>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    types::add_to_linker::<T, HasFilesystem>(linker, |state| Filesystem(state.as_mut()))?;
    preopens::add_to_linker::<T, HasFilesystem>(linker, |state| Filesystem(state.as_mut()))
}

impl Filesystem<'_> {
    fn get(&self, handle: &Handle) -> FsResult<Descriptor> {
        Ok(self.0.resources.get(&Resource::<Descriptor>::new_borrow(handle.rep()))?.clone())
    }

    /// The absolute path of `path` in a folder.
    fn within(&self, folder: &Handle, path: &str) -> FsResult<String> {
        match self.get(folder)? {
            Descriptor::Folder(_) if path.is_empty() => Err(ErrorCode::NoEntry.into()),
            Descriptor::Folder(folder) if folder.len() + path.len() > MAX_PATH_BYTES => {
                Err(ErrorCode::NameTooLong.into())
            }
            Descriptor::Folder(folder) => Ok(format!("{folder}/{path}")),
            Descriptor::File { .. } => Err(ErrorCode::NotDirectory.into()),
        }
    }

    fn hash(&mut self) -> MetadataHashValue {
        MetadataHashValue { lower: self.details().0, upper: 0 }
    }
}

impl preopens::Host for Filesystem<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        let root = self.0.resources.push(Descriptor::Folder(String::new()))?;
        Ok(vec![(Resource::new_own(root.rep()), "/".to_owned())])
    }
}

impl types::Host for Filesystem<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        let (code, refusal) = convert::error(error)?;
        self.note_refusal(refusal);
        match code {
            ErrorCode::Exist => self.0.issue(turnbox_gate::ErrorCode::AlreadyExists),
            ErrorCode::NoEntry => self.0.issue(turnbox_gate::ErrorCode::NotFound),
            _ => {}
        }
        Ok(code)
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.0.resources.get(&error)?.downcast_ref().map(convert::code))
    }
}

impl types::HostDescriptor for Filesystem<'_> {
    async fn open_at(
        &mut self,
        folder: Handle,
        _: PathFlags,
        path: String,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Handle> {
        let options = OpenOptions {
            reads: access.contains(DescriptorFlags::READ),
            writes: access.contains(DescriptorFlags::WRITE),
            creates: how.contains(OpenFlags::CREATE),
            is_exclusive: how.contains(OpenFlags::EXCLUSIVE),
            truncates: how.contains(OpenFlags::TRUNCATE),
            is_folder: how.contains(OpenFlags::DIRECTORY),
        };
        let descriptor = self.open(&self.within(&folder, &path)?, options).await?;
        match self.0.resources.push(descriptor) {
            Ok(handle) => Ok(Resource::new_own(handle.rep())),
            Err(_) => Err(Fault::Fatal(Run::too_many_resources()).into()),
        }
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        let descriptor = self.0.resources.delete(Resource::<Descriptor>::new_own(handle.rep()))?;
        self.close(&descriptor);
        Ok(())
    }

    async fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let descriptor = self.get(&file)?;
        let file = descriptor.readable()?;
        let bytes = Self::read(self, file, offset, length).await?;
        let is_at_end = offset.saturating_add(bytes.len() as u64) >= file.lock().length();
        Ok((bytes, is_at_end))
    }

    async fn write(&mut self, file: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        Self::write(self, self.get(&file)?.writable()?, offset, &bytes).await?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, file: Handle, size: u64) -> FsResult<()> {
        Ok(self.set_length(self.get(&file)?.writable()?, size).await?)
    }

    fn read_via_stream(&mut self, file: Handle, at: u64) -> FsResult<Resource<DynInputStream>> {
        let stream = Stream::new(self.get(&file)?.readable()?, Some(at));
        Ok(self.0.resources.push(Box::new(stream) as DynInputStream)?)
    }

    fn write_via_stream(&mut self, file: Handle, at: u64) -> FsResult<Resource<DynOutputStream>> {
        let stream = Stream::new(self.get(&file)?.writable()?, Some(at));
        Ok(self.0.resources.push(Box::new(stream) as DynOutputStream)?)
    }

    fn append_via_stream(&mut self, file: Handle) -> FsResult<Resource<DynOutputStream>> {
        let stream = Stream::new(self.get(&file)?.writable()?, None);
        Ok(self.0.resources.push(Box::new(stream) as DynOutputStream)?)
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let entries = self.list(&self.within(&folder, ".")?).await?;
        let mut memory = self.0.memory.sharing();
        let bytes = entries.iter().map(|entry| entry.0.len() + size_of_val(entry)).sum::<usize>();
        memory.hold(bytes as u64).map_err(Fault::Fatal)?;
        Ok(Resource::new_own(self.0.resources.push(Listing(entries.into_iter(), memory))?.rep()))
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        Ok(convert::stat(Self::stat(self, &self.get(&handle)?).await?))
    }

    async fn stat_at(
        &mut self,
        at: Handle,
        how: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let follows = how.contains(PathFlags::SYMLINK_FOLLOW);
        Ok(convert::stat(Self::stat_at(self, &self.within(&at, &path)?, follows).await?))
    }

    async fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        types::HostDescriptor::stat(self, handle).await.map(|_| self.hash())
    }

    async fn metadata_hash_at(
        &mut self,
        at: Handle,
        how: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        types::HostDescriptor::stat_at(self, at, how, path).await.map(|_| self.hash())
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> wasmtime::Result<bool> {
        let hashes = (self.metadata_hash(one).await, self.metadata_hash(other).await);
        Ok(matches!(hashes, (Ok(one), Ok(other)) if one.lower == other.lower))
    }

    async fn get_flags(&mut self, handle: Handle) -> FsResult<DescriptorFlags> {
        Ok(convert::flags(&self.get(&handle)?))
    }

    async fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        Ok(match self.get(&handle)? {
            Descriptor::Folder(_) => DescriptorType::Directory,
            Descriptor::File { .. } => DescriptorType::RegularFile,
        })
    }

    async fn readlink_at(&mut self, at: Handle, path: String) -> FsResult<String> {
        Ok(self.read_link(&self.within(&at, &path)?).await?)
    }

    async fn create_directory_at(&mut self, at: Handle, path: String) -> FsResult<()> {
        Ok(self.create_folder(&self.within(&at, &path)?).await?)
    }

    async fn remove_directory_at(&mut self, at: Handle, path: String) -> FsResult<()> {
        Ok(self.remove(&self.within(&at, &path)?, Kind::Folder).await?)
    }

    async fn unlink_file_at(&mut self, at: Handle, path: String) -> FsResult<()> {
        Ok(self.remove(&self.within(&at, &path)?, Kind::File).await?)
    }

    async fn rename_at(
        &mut self,
        at: Handle,
        from: String,
        to_at: Handle,
        to: String,
    ) -> FsResult<()> {
        Ok(self.rename(&self.within(&at, &from)?, &self.within(&to_at, &to)?).await?)
    }

    async fn set_times_at(
        &mut self,
        at: Handle,
        _: PathFlags,
        path: String,
        _: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let time = match modified {
            NewTimestamp::NoChange => return Ok(()),
            NewTimestamp::Now => None,
            NewTimestamp::Timestamp(time) => Some(convert::time(time)?),
        };
        Ok(self.set_modified(&self.within(&at, &path)?, time).await?)
    }

    async fn set_times(&mut self, _: Handle, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        Err(Fault::from(ErrorKind::Unsupported).into())
    }

    async fn symlink_at(&mut self, _: Handle, _: String, _: String) -> FsResult<()> {
        Err(Self::unsupported("A link").into())
    }

    async fn link_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        _: String,
        _: Handle,
        _: String,
    ) -> FsResult<()> {
        Err(Self::unsupported("A link").into())
    }

    // A file is one change, when it is closed, however often it has been synced.

    async fn sync(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    async fn advise(&mut self, _: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }
}

impl types::HostDirectoryEntryStream for Filesystem<'_> {
    async fn read_directory_entry(
        &mut self,
        listing: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing = self.0.resources.get_mut(&Resource::<Listing>::new_borrow(listing.rep()))?;
        Ok(listing.0.next().map(|(name, kind)| DirectoryEntry { type_: convert::kind(kind), name }))
    }

    fn drop(&mut self, listing: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        Ok(self.0.resources.delete(Resource::<Listing>::new_own(listing.rep())).map(drop)?)
    }
}
