//! Files of `job.size` bytes, which stay in the page cache. An operation is one whole file.

use std::io;

use tempfile::NamedTempFile;
use uvio_compare::client::Script;
use uvio_compare::echo::Message;
use uvio_compare::job::{Job, Tally, check};

use super::api::{self, fs};
use crate::workloads::script;

/// As much as `BufReader` and `BufWriter` move at once.
const PIECE: usize = 8 * 1024;

pub async fn read(job: Job) -> io::Result<Tally> {
    let (file, content) = sample(job)?;
    job.repeat(async || check_once(&fs::read(file.path()).await?, &content)).await
}

pub async fn read_in_pieces(job: Job) -> io::Result<Tally> {
    let (file, content) = sample(job)?;
    let mut copy = vec![0; job.size];
    job.repeat(async || {
        let mut opened = fs::File::open(file.path()).await?;
        copy.fill(0);
        for start in (0..job.size).step_by(PIECE) {
            api::read_piece(&mut opened, &mut copy, start..job.size.min(start + PIECE)).await?;
        }
        check_once(&copy, &content)
    })
    .await
}

/// Writes in pieces and in place, because truncating a file makes some file systems go to the disk.
pub async fn write_in_pieces(job: Job) -> io::Result<Tally> {
    let ((file, _), script) = (sample(job)?, script(job.size));
    let mut turn = 0;
    let write = async || {
        turn += 1;
        let mut opened = fs::OpenOptions::new().write(true).open(file.path()).await?;
        for (index, piece) in script.message(turn).chunks(PIECE).enumerate() {
            api::write_piece(&mut opened, piece, index * PIECE).await?;
        }
        api::flush_file(&mut opened).await.map(|()| 1)
    };
    let tally = job.repeat(write).await?;
    check_once(&std::fs::read(file.path())?, script.message(turn)).map(|_| tally)
}

pub(super) fn sample(job: Job) -> io::Result<(NamedTempFile, Vec<u8>)> {
    let (file, content) =
        (NamedTempFile::new()?, Script::new(Message::whole(job.size)).message(0).to_vec());
    std::fs::write(file.path(), &content)?;
    Ok((file, content))
}

pub(super) fn check_once(found: &[u8], expected: &[u8]) -> io::Result<usize> {
    check(found == expected, "the file's bytes are wrong").map(|()| 1)
}
