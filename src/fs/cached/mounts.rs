//! Tells the files of a local disk from those that a server or a driver answers for.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use rustix::fs::{AtFlags, FileType, StatxFlags, fstatfs, statx};

use crate::lock::Mutex;

/// File systems that open and describe a cached file without asking anyone. Overlays are left out,
/// since opening a file for writing copies it there.
const LOCAL: [u32; 5] = [
    libc::BTRFS_SUPER_MAGIC as u32,
    libc::EXT4_SUPER_MAGIC as u32,
    libc::F2FS_SUPER_MAGIC as u32,
    libc::TMPFS_MAGIC as u32,
    libc::XFS_SUPER_MAGIC as u32,
];
const MOST_KNOWN: usize = 1024;
/// `STATX_MNT_ID_UNIQUE`. Kernels before 6.8 ignore it, and give an id that a later mount may reuse.
const UNIQUE_MOUNT: StatxFlags = StatxFlags::from_bits_retain(0x4000);

/// A mount's id, and its device.
type Mount = (u64, u32, u32);

/// Whether each mount that has been seen is local. Finding out may take a request to a server.
static KNOWN: Mutex<BTreeMap<Mount, bool>> = Mutex::new(BTreeMap::new());

/// What the kernel has in memory about a file.
#[derive(Clone, Copy)]
pub(super) struct Inode {
    mount: Mount,
    number: u64,
    pub(super) is_regular: bool,
    pub(super) size: u64,
}

impl Inode {
    pub(super) fn of(file: &File) -> Option<Self> {
        let wanted = StatxFlags::TYPE | StatxFlags::INO | StatxFlags::SIZE | UNIQUE_MOUNT;
        let it = statx(file, c"", AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC, wanted).ok()?;
        Some(Self {
            mount: (it.stx_mnt_id, it.stx_dev_major, it.stx_dev_minor),
            number: it.stx_ino,
            is_regular: FileType::from_raw_mode(it.stx_mode.into()).is_file(),
            size: it.stx_size,
        })
    }

    pub(super) fn is_same(self, other: Self) -> bool {
        (self.mount, self.number, self.is_regular) == (other.mount, other.number, other.is_regular)
    }

    /// Describes `file` if it is local. The first on each mount takes a thread to tell.
    pub(super) async fn of_local(file: &Arc<File>) -> Option<Self> {
        let inode = Self::of(file)?;
        let is_local = match inode.known_as_local() {
            Some(is_local) => is_local,
            None => {
                let file = file.clone();
                crate::to_thread(move || inode.is_local(&file)).await.ok()?
            }
        };
        is_local.then_some(inode)
    }

    fn known_as_local(self) -> Option<bool> {
        KNOWN.lock().get(&self.mount).copied()
    }

    /// May block.
    fn is_local(self, file: &File) -> bool {
        self.known_as_local().unwrap_or_else(|| {
            let is_local = fstatfs(file).is_ok_and(|it| LOCAL.contains(&(it.f_type as u32)));
            let mut known = KNOWN.lock();
            if known.len() == MOST_KNOWN {
                known.clear();
            }
            known.insert(self.mount, is_local);
            is_local
        })
    }
}

/// Whether it is only a row of bytes, unlike a device or a file of `/sys`. May block.
pub(crate) fn is_plain_file(file: &File) -> bool {
    Inode::of(file).is_some_and(|inode| inode.is_regular && inode.is_local(file))
}
