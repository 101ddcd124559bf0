mod lifecycle;
mod notices;

use serde_json::Value;
use unstuck_core::alerts::Raiser;
use unstuck_core::api::{Api, Host, Situation};
use unstuck_core::worker::{Loop, Worker, presence};
use unstuck_testkit::TestDb;

/// An agent whose alert loop the test steps, on a clock that the test moves.
pub struct Rig {
    pub db: TestDb,
    pub worker: Worker,
    raiser: Raiser,
}

impl Rig {
    pub async fn new(db: TestDb, sections: &str) -> Self {
        let worker = db.worker(sections).await;
        Self { raiser: Raiser::new(&worker), db, worker }
    }

    pub async fn after(&mut self, seconds: u64) {
        self.db.store.advance_clock(std::time::Duration::from_secs(seconds));
        presence::renew(&self.worker).await.unwrap();
        self.raiser.pass().await.unwrap();
    }

    /// Switches a problem, a message with no destination, on or off. Gives the alert's state 6 s later.
    pub async fn trouble(&mut self, on: bool) -> String {
        self.db.execute("DELETE FROM unstuck_unrouted").await;
        if on {
            self.db.execute("INSERT INTO unstuck_unrouted VALUES (1, 'user.joined', 'unrouted')").await;
        }
        self.after(6).await;
        self.state().await
    }

    async fn alert(&self) -> Value {
        let [alert] = self.db.list("alert", None).await.try_into().expect("exactly one alert");
        alert
    }

    async fn state(&self) -> String {
        self.alert().await["state"].as_str().unwrap().into()
    }

    pub async fn send(&self, verb: &str) {
        let command = self.db.command(verb, "alert", self.alert().await["id"].as_str().unwrap()).await;
        assert_eq!(command["state"], "done", "{command}");
    }

    /// By way of JSON, as from a team server.
    async fn situation(&self) -> Situation {
        presence::renew(&self.worker).await.unwrap();
        let situation = Api::new(self.db.store.clone(), Host::default()).situation().await;
        serde_json::from_str(&serde_json::to_string(&situation).unwrap()).unwrap()
    }
}
