//! Recycles the memory of small tasks, which would otherwise be most of the cost of a spawn.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::num::NonZeroU8;
use std::ptr::NonNull;

const GRAIN: usize = 8;
const CLASSES: usize = 1 << u8::BITS;
/// The grains that outlast a [trim](Pool::trim), so that memory comes back after a burst.
const KEEP: usize = (2 << 20) / GRAIN;
/// The most grains between trims.
const MOST: usize = (128 << 20) / GRAIN;

/// A free block holds the link to the next one.
type Link = Option<NonNull<u8>>;

/// A size of block that pools keep, in grains.
#[derive(Clone, Copy)]
pub(super) struct Class(NonZeroU8);

impl Class {
    #[inline]
    pub(super) const fn of(layout: Layout) -> Option<Self> {
        let grains = layout.size() / GRAIN;
        let fits = layout.align() == GRAIN && grains * GRAIN == layout.size() && grains < CLASSES;
        match NonZeroU8::new(grains as u8) {
            // A sanitizer could not see a use after free of a recycled block.
            Some(grains) if fits && !cfg!(uvio_sanitize) => Some(Self(grains)),
            _ => None,
        }
    }

    #[inline]
    fn grains(self) -> usize {
        self.0.get().into()
    }
}

/// Lists of free blocks by size. Blocks come from the global allocator, so one may be returned to
/// any pool, or to none.
pub(super) struct Pool {
    free: [Cell<Link>; CLASSES],
    /// How many grains it may hold: `KEEP`, and what it has allocated since it was cleared.
    limit: Cell<usize>,
    /// The part of that which it does not hold.
    room: Cell<usize>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { free: [const { Cell::new(None) }; _], limit: Cell::new(KEEP), room: Cell::new(KEEP) }
    }
}

impl Pool {
    #[inline]
    pub(super) fn allocate<T>(&self) -> NonNull<T> {
        const { assert!(size_of::<T>() > 0) };
        let layout = Layout::new::<T>();
        if let Some(class) = Class::of(layout)
            && let list = &self.free[class.grains()]
            && let Some(block) = list.get()
        {
            // SAFETY: a listed block is ours, has this layout and starts with a link.
            list.set(unsafe { block.cast::<Link>().read() });
            self.room.set(self.room.get() + class.grains());
            return block.cast();
        }
        // SAFETY: the size is not zero.
        unsafe { self.allocate_new(layout) }.cast()
    }

    /// # Safety
    ///
    /// The size is not zero.
    #[inline(never)]
    unsafe fn allocate_new(&self, layout: Layout) -> NonNull<u8> {
        let grains = Class::of(layout).map_or(0, Class::grains).min(MOST - self.limit.get());
        self.limit.set(self.limit.get() + grains);
        self.room.set(self.room.get() + grains);
        // SAFETY: as for this function.
        NonNull::new(unsafe { alloc::alloc(layout) })
            .unwrap_or_else(|| alloc::handle_alloc_error(layout))
    }

    /// Takes a block, unless the pool is full.
    ///
    /// # Safety
    ///
    /// `block` came from [`Self::allocate`], is of this class, and is not used again if taken.
    #[inline]
    pub(super) unsafe fn keep(&self, block: NonNull<u8>, class: Class) -> bool {
        let Some(room) = self.room.get().checked_sub(class.grains()) else { return false };
        self.room.set(room);
        // SAFETY: the caller gave the block up, and its size and alignment fit a link.
        unsafe { block.cast::<Link>().write(self.free[class.grains()].replace(Some(block))) };
        true
    }

    /// # Safety
    ///
    /// `block` came from [`Self::allocate`] with this layout, and is not used again.
    #[inline]
    pub(super) unsafe fn free(pool: Option<&Self>, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller gave the block up, with the layout that it was allocated with.
        unsafe {
            if !pool.zip(Class::of(layout)).is_some_and(|(pool, class)| pool.keep(block, class)) {
                alloc::dealloc(block.as_ptr(), layout);
            }
        }
    }

    /// Frees all blocks if it holds those of a burst. Returns how many it freed.
    #[inline]
    pub(super) fn trim(&self) -> usize {
        if self.limit.get() - self.room.get() > KEEP { self.clear() } else { 0 }
    }

    /// Returns how many blocks it freed.
    pub(super) fn clear(&self) -> usize {
        let mut count = 0;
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
                count += 1;
            }
        }
        self.limit.set(KEEP);
        self.room.set(KEEP);
        count
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.clear();
    }
}
