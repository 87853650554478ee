bitflags::bitflags! {
    /// What a descriptor is ready for, or is watched for.
    ///
    /// A loop reports an error or a hang-up as [`Events::all`]; the next system call tells which.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Events: u8 {
        /// A read or an accept would not block.
        const READ = 1;
        /// A write would not block, or a connect has ended.
        const WRITE = 1 << 1;
        /// Urgent data has arrived.
        const PRIORITY = 1 << 2;
        /// Only ever reported, and only needed from an edge-triggered loop: the end of the stream
        /// or an urgent mark lies ahead, so a short read no longer proves that nothing is left.
        const BOUNDARY = 1 << 3;
    }
}
