//! Both ends of the adapter protocol, which `docs/adapters.md` describes: a pool drives the processes of someone's
//! adapter, and [`serve`] makes an implementation in this process an adapter.

mod connection;
mod fault;
mod launch;
mod lines;
mod pool;
mod reply;
mod server;

pub use lines::MAX_LINE_BYTES;
pub(crate) use pool::Pool;
pub use server::serve;
