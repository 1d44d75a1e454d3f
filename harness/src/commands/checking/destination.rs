//! Where an output goes. A file is replaced whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;
const BUFFER_BYTES: usize = 64 * 1024;

#[derive(PartialEq)]
pub(super) enum Destination {
    Stdout,
    /// A device, a pipe or an open descriptor, which can be written but not replaced.
    Stream(PathBuf),
    /// With its links followed, so that they survive.
    File(PathBuf),
}

impl Destination {
    /// Finds out now whether `path` can be written, and leaves it as it is.
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::examine(path).with_context(|| format!("cannot write {}", path.display()))
    }

    pub(super) fn write(
        &self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let (written, name) = match self {
            Self::Stdout => (
                stream(io::stdout().lock(), content),
                Path::new("standard output"),
            ),
            Self::Stream(path) => (append(path).and_then(|file| stream(file, content)), &**path),
            Self::File(path) => (replace(path, content), &**path),
        };
        written.with_context(|| format!("cannot write {}", name.display()))
    }

    fn examine(path: &Path) -> io::Result<Self> {
        if ["-", "/dev/stdout", "/dev/fd/1"]
            .iter()
            .any(|name| path == *name)
        {
            return Ok(Self::Stdout);
        }
        let is_descriptor =
            path == "/dev/stderr" || path.starts_with("/dev/fd") || path.starts_with("/proc");
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(metadata) if is_descriptor || !metadata.is_file() => {
                return Ok(Self::Stream(path.to_owned()));
            }
            // Renaming would get around a file that is read-only.
            Ok(_) => drop(append(path)?),
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && !path.to_string_lossy().ends_with('/') => {}
            Err(error) => return Err(error),
        }
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let Ok(link) = fs::read_link(&path) else {
                break;
            };
            path = directory(&path).join(link);
        }
        let path = directory(&path)
            .canonicalize()?
            .join(path.file_name().ok_or(ErrorKind::InvalidFilename)?);
        beside(&path)?;
        Ok(Self::File(path))
    }
}

/// Writes to something whose reader may leave early, as `head` does. That is no error.
fn stream(
    out: impl Write,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    match content(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes coloured text to standard output. Only a terminal gets the colours.
pub(in crate::commands) fn show(
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if AutoStream::choice(&io::stdout()) != ColorChoice::Never {
        return stream(anstream::stdout().lock(), content);
    }
    // Each piece between two colours would otherwise be a system call.
    let buffer = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    stream(
        AutoStream::never(Box::new(buffer) as Box<dyn Write>),
        content,
    )
}

fn append(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).open(path)
}

fn replace(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let draft = beside(path)?;
    if let Ok(metadata) = fs::metadata(path) {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    stream(draft.as_file(), content)?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    Ok(())
}

/// A new file in the directory of `path`, with the permissions that any new file would have.
fn beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".hubspec-")
        .make_in(directory(path), |draft| File::create_new(draft))
}

fn directory(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
