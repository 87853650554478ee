//! Recycles the memory of small tasks, which would otherwise be most of the cost of a spawn.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

const GRAIN: usize = 8;
const CLASSES: usize = 256;
/// The most that a loop keeps, so that memory comes back after a burst. Nothing is kept under a
/// sanitizer, which could not see a use after free of a recycled block.
const KEEP_BYTES: usize = if cfg!(uvio_sanitize) { 0 } else { 2 << 20 };

/// A free block holds the link to the next one.
type Link = Option<NonNull<u8>>;

/// Lists of free blocks by size. Blocks come from the global allocator, so one may be returned to
/// any pool, or to none.
pub(super) struct Pool {
    free: [Cell<Link>; CLASSES],
    bytes: Cell<usize>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { free: [const { Cell::new(None) }; _], bytes: Cell::new(0) }
    }
}

impl Pool {
    #[inline]
    fn list(&self, layout: Layout) -> Option<&Cell<Link>> {
        let fits = layout.align() == GRAIN && layout.size().is_multiple_of(GRAIN);
        self.free.get(layout.size() / GRAIN).filter(|_| fits)
    }

    #[inline]
    pub(super) fn allocate<T>(&self) -> NonNull<T> {
        const { assert!(size_of::<T>() > 0) };
        let layout = Layout::new::<T>();
        if let Some(list) = self.list(layout)
            && let Some(block) = list.get()
        {
            // SAFETY: a listed block is ours, has this layout and starts with a link.
            list.set(unsafe { block.cast::<Link>().read() });
            self.bytes.set(self.bytes.get() - layout.size());
            return block.cast();
        }
        // SAFETY: the size is not zero.
        let block = NonNull::new(unsafe { alloc::alloc(layout) });
        block.unwrap_or_else(|| alloc::handle_alloc_error(layout)).cast()
    }

    /// # Safety
    ///
    /// `block` came from [`Self::allocate`] with this layout, and is not used again.
    #[inline]
    pub(super) unsafe fn free(pool: Option<&Self>, block: NonNull<u8>, layout: Layout) {
        if let Some(pool) = pool
            && let Some(list) = pool.list(layout)
            && pool.bytes.get() + layout.size() <= KEEP_BYTES
        {
            // SAFETY: the caller gave the block up, and its size and alignment fit a link.
            unsafe { block.cast::<Link>().write(list.replace(Some(block))) };
            pool.bytes.set(pool.bytes.get() + layout.size());
        } else {
            // SAFETY: the caller gave the block up, with the layout that it was allocated with.
            unsafe { alloc::dealloc(block.as_ptr(), layout) };
        }
    }

    pub(super) fn clear(&self) {
        for (class, list) in self.free.iter().enumerate() {
            while let Some(block) = list.get() {
                // SAFETY: a listed block is ours, has its class's layout and starts with a link.
                unsafe {
                    list.set(block.cast::<Link>().read());
                    Self::free(
                        None,
                        block,
                        Layout::from_size_align_unchecked(class * GRAIN, GRAIN),
                    );
                }
            }
        }
        self.bytes.set(0);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.clear();
    }
}
