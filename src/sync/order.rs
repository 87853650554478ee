//! The orders in which a queue gives out its items.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// Stores the items of an [`OrderedQueue`](super::OrderedQueue), and decides which is next.
pub trait Order: Default {
    /// What the queue holds.
    type Item;

    /// Stores `item`.
    fn push(&mut self, item: Self::Item);

    /// Removes the next item. It must give one if it holds any.
    fn pop(&mut self) -> Option<Self::Item>;
}

/// The order of a [`Queue`](super::Queue): oldest first.
#[derive(Debug)]
pub struct Fifo<T>(VecDeque<T>);

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Order for Fifo<T> {
    type Item = T;

    #[inline]
    fn push(&mut self, item: T) {
        self.0.push_back(item);
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        self.0.pop_front()
    }
}

/// The order of a [`LifoQueue`](super::LifoQueue): newest first.
#[derive(Debug)]
pub struct Lifo<T>(Vec<T>);

impl<T> Default for Lifo<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Order for Lifo<T> {
    type Item = T;

    fn push(&mut self, item: T) {
        self.0.push(item);
    }

    fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }
}

/// The order of a [`PriorityQueue`](super::PriorityQueue): least first, and oldest among equals.
#[derive(Debug)]
pub struct Priority<T> {
    heap: BinaryHeap<Reverse<(T, u64)>>,
    pushes: u64,
}

impl<T: Ord> Default for Priority<T> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), pushes: 0 }
    }
}

impl<T: Ord> Order for Priority<T> {
    type Item = T;

    fn push(&mut self, item: T) {
        self.pushes += 1;
        self.heap.push(Reverse((item, self.pushes)));
    }

    fn pop(&mut self) -> Option<T> {
        self.heap.pop().map(|Reverse((item, _))| item)
    }
}
