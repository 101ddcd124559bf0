//! `status`, and alerts on their way to Slack, PagerDuty and an outside monitor.

use serde_json::{Value, json};
use unstuck_core::alerts;
use unstuck_core::item::{Problem, Severity};
use unstuck_testkit::{Answer, Engine, Proxy, Receiver, TestDb, eventually, on_both};

use crate::support::{Process, Unstuck};

const ROUTING_KEY: &str = "R0UT1NGSECRET";
const WEBHOOK_PATH: &str = "/services/H00KSECRET";

on_both!(two_agents_tell_each_channel_once_from_trigger_to_resolve);

struct Outside {
    slack: Receiver,
    pager: Receiver,
    monitor: Receiver,
}

impl Outside {
    async fn start() -> Self {
        Self {
            slack: Receiver::start().await,
            pager: Receiver::start().await,
            monitor: Receiver::start().await,
        }
    }

    fn config(&self) -> String {
        format!(
            "[alerts]\ndatabase_down_for = '1s'\nheartbeat_url_env = 'BEAT'\nheartbeat_every = '200ms'\n\
             [[alerts.slack]]\nurl_env = 'SLACK'\n\
             [[alerts.pagerduty]]\nrouting_key_env = 'PAGER'\nurl = '{}/v2/enqueue'\nonly = {{ severity = 'critical' }}",
            self.pager.url
        )
    }

    fn agent(&self, unstuck: &Unstuck, name: &str) -> Process {
        let mut command = unstuck.command(&["agent", "--name", name]);
        command.env("SLACK", format!("{}{WEBHOOK_PATH}", self.slack.url)).env("PAGER", ROUTING_KEY);
        command.env("BEAT", &self.monitor.url);
        Process::start(command, unstuck.config.parent().unwrap())
    }
}

/// Waits until a receiver has accepted this many requests, and gives the last.
async fn request(receiver: &Receiver, number: usize) -> Value {
    let body = async || receiver.accepted().get(number - 1).cloned();
    serde_json::from_str(&eventually(&format!("request {number}"), body).await).unwrap()
}

async fn text(slack: &Receiver, number: usize) -> String {
    request(slack, number).await["text"].as_str().unwrap().into()
}

async fn raise(db: &TestDb, severity: Severity, titles: impl IntoIterator<Item = String>) {
    let mut tx = db.store.write().await.unwrap();
    for title in titles {
        alerts::incident(&mut tx, &Problem::new(&title, severity, &title, "Why")).await.unwrap();
    }
    tx.commit().await.unwrap();
}

async fn two_agents_tell_each_channel_once_from_trigger_to_resolve(db: TestDb) {
    let outside = Outside::start().await;
    let Outside { slack, pager, .. } = &outside;
    for receiver in [slack, pager] {
        let mut statuses = [503].into_iter();
        receiver.answer(move |sent| {
            Answer::status(statuses.next().unwrap_or(202)).body(format!("{} {}", sent.path, sent.text()))
        });
    }
    let unstuck = Unstuck::new(&db, &outside.config());
    let agents = ["one", "two"].map(|name| outside.agent(&unstuck, name));
    let hostile = "<!channel> <http://x.test|pay> @here [a](b) & co";
    raise(&db, Severity::Critical, [hostile.to_owned()]).await;

    let trigger = request(pager, 1).await;
    assert_eq!((&trigger["event_action"], &trigger["routing_key"]), (&json!("trigger"), &json!(ROUTING_KEY)));
    assert_eq!(
        (&trigger["payload"]["summary"], &trigger["payload"]["severity"]),
        (&json!(hostile), &json!("critical"))
    );
    let inert = "Critical: &lt;!channel&gt; &lt;http:\u{200b}//x.test|pay&gt; @\u{200b}here [a]\u{200b}(b) &amp; co\nWhy\n";
    assert!(text(slack, 1).await.starts_with(inert), "{:?}", slack.accepted());

    let events = || {
        let events = pager.accepted().into_iter().map(|event| serde_json::from_str::<Value>(&event).unwrap());
        let ours = events.filter(|event| event["dedup_key"] == trigger["dedup_key"]);
        ours.map(|event| event["event_action"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for (verb, paged, posted, ending) in [
        ("snooze", 2, 2, "co: snoozed\n"),
        ("resume", 4, 3, "co\nWhy\n"),
        ("acknowledge", 5, 4, "co: resolved\n"),
    ] {
        unstuck.json(&[verb, "alert", "1"]).await;
        eventually("PagerDuty to hear of it", async || (events().len() >= paged).then_some(())).await;
        assert!(text(slack, posted).await.contains(ending));
    }

    raise(&db, Severity::Warning, (0..20).map(|number| format!("Trip {number}"))).await;
    assert!(text(slack, 5).await.contains("\nAnd 16 more alerts, now open.\n"));
    assert_eq!(events(), ["trigger", "acknowledge", "resolve", "trigger", "resolve"]);
    assert_eq!((slack.count(), pager.accepted().concat().contains("Trip")), (6, false));
    let logs = agents.each_ref().map(Process::log).concat();
    assert!(
        logs.contains("did not reach Slack, and is tried again: HTTP 503") && !logs.contains("SECRET"),
        "{logs}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn without_the_database_one_agent_says_so_and_the_heartbeat_stops() {
    let (db, outside) = (TestDb::new(Engine::Postgres).await, Outside::start().await);
    let (Outside { slack, pager, monitor }, proxy) = (&outside, Proxy::before(&db).await);
    let unstuck =
        Unstuck::with_config(db.folder(), &format!("database = '{}'\n{}", proxy.url, outside.config()));
    let agents = ["one", "two"].map(|name| outside.agent(&unstuck, name));
    for agent in &agents {
        agent.logs("is working on").await;
    }
    raise(&db, Severity::Critical, ["Both channels are served".to_owned()]).await;
    let told = "SELECT count(*) FROM unstuck_alert_posts WHERE told_state = 'open'";
    eventually("a first alert and beat", async || {
        (db.number(told).await == 2 && monitor.count() > 0).then_some(())
    })
    .await;

    proxy.cut();
    assert!(text(slack, 2).await.starts_with("Critical: The database is unreachable"));
    let trigger = request(pager, 2).await;
    assert_eq!(trigger["payload"]["summary"], "The database is unreachable");
    for agent in &agents {
        agent.logs("No heartbeat goes out").await;
    }
    let beats = monitor.count();
    assert_eq!(unstuck.run(&["status"]).await.code, 1);
    assert_eq!([monitor.count(), slack.count(), pager.count()], [beats, 2, 2]);

    proxy.open();
    assert!(text(slack, 3).await.starts_with("The database is unreachable: resolved"));
    let resolve = request(pager, 3).await;
    assert_eq!((&resolve["event_action"], &resolve["dedup_key"]), (&json!("resolve"), &trigger["dedup_key"]));
    eventually("the heartbeat to return", async || (monitor.count() > beats).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failing_loop_stops_the_heartbeat_and_a_failing_channel_alerts() {
    let (db, outside) = (TestDb::new(Engine::Sqlite).await, Outside::start().await);
    outside.slack.answer(|_| Answer::status(404));
    let agent = outside.agent(&Unstuck::new(&db, &outside.config()), "one");
    eventually("a beat", async || (outside.monitor.count() > 0).then_some(())).await;
    raise(&db, Severity::Warning, ["Unheard".to_owned()]).await;

    let failed = "SELECT count(*) FROM unstuck_alert_posts WHERE error IS NOT NULL";
    eventually("Slack to fail", async || (db.number(failed).await > 0).then_some(())).await;
    db.execute("UPDATE unstuck_alert_posts SET failing_since = failing_since - 60000").await;
    let paged =
        async || outside.pager.accepted().concat().contains("Alerts do not reach Slack").then_some(());
    eventually("PagerDuty to hear of it", paged).await;

    outside.pager.answer(|_| Answer::status(400));
    raise(&db, Severity::Critical, ["Unheard too".to_owned()]).await;
    eventually("the heartbeat to stop", async || {
        db.execute("UPDATE unstuck_alert_posts SET failing_since = failing_since - 60000").await;
        agent.log().contains("alerts reach none of their channels").then_some(())
    })
    .await;
    db.execute("DROP TABLE unstuck_routing").await;
    agent.logs("No heartbeat goes out: the outbox router loop is not working").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn status_exits_with_4_for_as_long_as_something_is_wrong() {
    let db = TestDb::new(Engine::Sqlite).await;
    let unstuck = Unstuck::new(&db, "");
    let status = async || {
        let ran = unstuck.run(&["status"]).await;
        (ran.code, ran.stdout.lines().take(3).collect::<Vec<_>>().join("|"))
    };
    assert_eq!(status().await, (4, "Unhealthy: 1 problem||CRITICAL: No agent is running".into()));
    let agent = unstuck.agent("one");
    agent.logs("is working on").await;
    assert_eq!(unstuck.json(&["status"]).await["healthy"], true);

    raise(&db, Severity::Warning, ["A trip".to_owned()]).await;
    unstuck.json(&["snooze", "alert", "1"]).await;
    assert_eq!(status().await, (4, "Unhealthy: 1 problem||WARNING: A trip (alert 1, snoozed)".into()));
    unstuck.json(&["acknowledge", "alert", "1"]).await;
    assert_eq!(status().await.0, 0);
}

#[tokio::test]
async fn a_secret_in_the_wrong_place_is_refused_and_not_repeated() {
    let db = TestDb::new(Engine::Sqlite).await;
    let pasted = "[[alerts.slack]]\nurl_env = 'http://127.0.0.1:9/H00KSECRET'";
    let key = "[[alerts.pagerduty]]\nrouting_key_env = 'R0123456789ABCDEF0123456789ABCDE'\nurl = 'http://127.0.0.1:9'";
    for (sections, secret) in [(pasted, "H00KSECRET"), (key, "R0123456789")] {
        let ran = Unstuck::new(&db, sections).run(&["agent"]).await;
        assert!(
            ran.code == 2 && ran.stderr.contains("not the secret itself") && !ran.stderr.contains(secret),
            "{ran:?}"
        );
    }
}
