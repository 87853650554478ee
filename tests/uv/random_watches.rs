//! `UvLoop`'s methods, called in any order and from inside the driver, never abort or leak.

use std::cell::RefCell;
use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::rc::Rc;
use std::time::Instant;

use proptest::prelude::*;
use uvio::EventLoop;
use uvio::event_loop::{Descriptor, Events, Kind};

use crate::support::{for_random, reset, tcp_pair};
use crate::uv_loop::Mock;

const SLOTS: usize = 4;

struct World {
    /// Each step is a call, a token, a descriptor, and a number that picks among the call's forms.
    script: RefCell<Vec<(u8, usize, usize, u8)>>,
    descriptors: RefCell<[(Descriptor, Option<TcpStream>); SLOTS]>,
}

fn open(form: u8) -> (Descriptor, Option<TcpStream>) {
    match form % 8 {
        0 => (Descriptor::new(tempfile::tempfile().unwrap()), None),
        1 => (Descriptor::new(io::pipe().unwrap().1), None),
        2 => {
            let unconnected =
                socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None);
            (Descriptor::new(unconnected.unwrap()), None)
        }
        _ => {
            let (ours, peer) = tcp_pair();
            (Descriptor::new(ours), Some(peer))
        }
    }
}

impl World {
    fn step(&self, mock: &Mock) {
        let Some((call, token, slot, form)) = self.script.borrow_mut().pop() else { return };
        let event_loop = &mock.event_loop;
        let peer = || self.descriptors.borrow_mut()[slot].1.take();
        match call {
            0..5 => {
                let kind = if form < 192 { Kind::TcpStream } else { Kind::Other };
                let descriptor = self.descriptors.borrow()[slot].0.clone();
                drop(event_loop.watch(token, &descriptor, kind, Events::from_bits_retain(form)));
            }
            5 | 6 => event_loop.unwatch(token),
            7 => self.descriptors.borrow_mut()[slot] = open(form),
            8 => mock.unused.borrow_mut().clear(),
            9 => event_loop.set_deadline((form < 128).then(Instant::now)),
            10 => event_loop.set_alive(form < 128),
            11 => peer().into_iter().for_each(reset),
            12 | 13 => {
                if let Some(mut peer) = self.descriptors.borrow()[slot].1.as_ref() {
                    drop(if form < 192 {
                        peer.write_all(b"x")
                    } else {
                        peer.shutdown(Shutdown::Both)
                    });
                }
            }
            _ => {
                // The wake keeps the turn from waiting. A nested turn is an error.
                event_loop.set_busy(form < 128);
                event_loop.waker().wake();
                drop(event_loop.turn());
            }
        }
    }
}

#[test]
fn never_abort_or_leak() {
    let script = prop::collection::vec((0..18_u8, 0..SLOTS, 0..SLOTS, any::<u8>()), 0..200);
    for_random((script, any::<[u8; SLOTS]>()), |(script, forms)| {
        let world = Rc::new(World {
            script: RefCell::new(script),
            descriptors: RefCell::new(forms.map(open)),
        });
        let inner = world.clone();
        let mock = Mock::with_hook(move |mock, _| inner.step(mock));
        while !world.script.borrow().is_empty() {
            world.step(&mock);
        }
    });
}
