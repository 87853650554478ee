//! Who is measured.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// What a program is written against. Each of ours runs on both loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Native,
    Facade,
    Other(Contender),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    /// uvio on its default loop
    Default,
    /// uvio on libuv
    Uv,
    /// tokio source, through uvio-tokio, on the default loop
    FacadeDefault,
    /// tokio source, through uvio-tokio, on libuv
    FacadeUv,
    Tokio,
    Smol,
    Compio,
    Monoio,
    /// No runtime: a loop over epoll
    Epoll,
    /// No runtime: libuv's callbacks
    Libuv,
    /// Python
    Asyncio,
    /// Python
    Uvloop,
}

impl Contender {
    /// The runtimes of which a target means the best.
    pub const PEERS: [Self; 4] = [Self::Tokio, Self::Smol, Self::Compio, Self::Monoio];

    pub fn api(self) -> Api {
        match self {
            Self::Default | Self::Uv => Api::Native,
            Self::FacadeDefault | Self::FacadeUv => Api::Facade,
            other => Api::Other(other),
        }
    }

    pub fn is_ours(self) -> bool {
        self.api() != Api::Other(self)
    }

    pub fn is_on_uv_loop(self) -> bool {
        matches!(self, Self::Uv | Self::FacadeUv)
    }

    /// Its name for readers, as opposed to the command line.
    pub fn label(self) -> String {
        match self {
            Self::Default | Self::Uv => format!("uvio {self}"),
            Self::FacadeDefault => "uvio-tokio default".into(),
            Self::FacadeUv => "uvio-tokio uv".into(),
            Self::Epoll | Self::Libuv => format!("bare {self}"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("none is skipped").get_name())
    }
}
