//! Real servers for tests, all on loopback.

mod database;
mod postgres;
mod proxy;
mod receiver;
mod wait;

pub use database::{InProcessAgent, TestDb};
pub use proxy::Proxy;
pub use receiver::{Answer, Received, Receiver, assert_in_key_order};
pub use unstuck_core::store::Engine;
pub use wait::{eventually, free_port};

/// Runs each named `async fn(db: TestDb)` as two tests, on a fresh, migrated database of each engine.
#[macro_export]
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$test($crate::TestDb::new($crate::Engine::Sqlite).await).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn postgres() {
                super::$test($crate::TestDb::new($crate::Engine::Postgres).await).await;
            }
        }
    )*};
}
