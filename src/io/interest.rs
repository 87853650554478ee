use std::{fmt, ops};

use crate::event_loop::Events;

/// What to wait for on a descriptor. It is never empty.
///
/// ```
/// use uvio::io::Interest;
///
/// let both = Interest::READABLE | Interest::WRITABLE;
/// assert_eq!(both.remove(Interest::READABLE), Some(Interest::WRITABLE));
/// assert_eq!(both.remove(both), None);
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interest(u8);

impl Interest {
    /// Something to read, or the end of the stream.
    pub const READABLE: Self = Self(1);
    /// Space to write, or a peer that takes no more.
    pub const WRITABLE: Self = Self(1 << 1);
    /// A pending error.
    pub const ERROR: Self = Self(1 << 2);
    /// Urgent data.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Self = Self::URGENT;
    const URGENT: Self = Self(1 << 3);

    /// Whether it includes [`Self::READABLE`].
    pub const fn is_readable(self) -> bool {
        self.has(Self::READABLE)
    }

    /// Whether it includes [`Self::WRITABLE`].
    pub const fn is_writable(self) -> bool {
        self.has(Self::WRITABLE)
    }

    /// Whether it includes [`Self::ERROR`].
    pub const fn is_error(self) -> bool {
        self.has(Self::ERROR)
    }

    /// Whether it includes [`Self::PRIORITY`].
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const fn is_priority(self) -> bool {
        self.has(Self::URGENT)
    }

    /// Both interests: `|` for constants.
    #[must_use = "this returns a new interest"]
    pub const fn add(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// What is left without `other`, if anything is.
    #[must_use = "this returns a new interest"]
    pub fn remove(self, other: Self) -> Option<Self> {
        Some(Self(self.0 & !other.0)).filter(|left| left.0 != 0)
    }

    /// What a loop must watch for.
    pub(crate) fn events(self) -> Events {
        let mut events = Events::empty();
        events.set(Events::READ, self.is_readable());
        events.set(Events::WRITE, self.is_writable());
        events.set(Events::PRIORITY, self.has(Self::URGENT));
        // Any watch hears of an error, so an error alone takes the quietest that there is.
        let quietest = if cfg!(target_os = "linux") { Events::PRIORITY } else { Events::READ };
        if events.is_empty() { quietest } else { events }
    }

    const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl ops::BitOr for Interest {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.add(other)
    }
}

impl ops::BitOrAssign for Interest {
    fn bitor_assign(&mut self, other: Self) {
        *self = self.add(other);
    }
}

impl fmt::Debug for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (Self::READABLE, "READABLE"),
            (Self::WRITABLE, "WRITABLE"),
            (Self::URGENT, "PRIORITY"),
            (Self::ERROR, "ERROR"),
        ];
        let names: Vec<_> = names.iter().filter(|it| self.has(it.0)).map(|it| it.1).collect();
        f.write_str(&names.join(" | "))
    }
}
