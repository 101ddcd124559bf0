use serde_json::Value;
use unstuck_demo::stripe::Stripe;
use unstuck_testkit::{Engine, Receiver, TestDb, free_port};

use crate::support::Unstuck;

struct Report {
    code: i32,
    checks: Vec<Value>,
}

impl Report {
    async fn of(unstuck: &Unstuck, variables: &[(&str, &str)]) -> Self {
        let ran =
            unstuck.command(&["doctor", "--json"]).envs(variables.iter().copied()).output().await.unwrap();
        let printed = String::from_utf8([ran.stdout.clone(), ran.stderr].concat()).unwrap();
        assert!(variables.iter().all(|(_, secret)| !printed.contains(secret)), "{printed}");
        let checks: Vec<Value> = serde_json::from_slice(&ran.stdout).expect(&printed);
        assert!(
            checks.iter().all(|check| check["fix"].is_null() == (check["result"] == "passed")),
            "{printed}"
        );
        Self { code: ran.status.code().unwrap(), checks }
    }

    #[track_caller]
    fn says(&self, subject: &str, result: &str, words: &str) -> &Value {
        let fits = |check: &&Value| {
            check["subject"] == subject && check["result"] == result && check.to_string().contains(words)
        };
        self.checks.iter().find(fits).unwrap_or_else(|| panic!("{:#?}", self.checks))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn following_the_fixes_mends_a_database() {
    let db = TestDb::unmigrated(Engine::Postgres).await;
    db.execute("CREATE ROLE guarded_owner LOGIN PASSWORD 'p@ss/w%rd'").await;
    let address = db.url.replace("postgres@", "guarded_owner@");
    let unstuck =
        Unstuck::with_config(db.folder(), &format!("database = '{address}'\ndatabase_password_env = 'PW'"));
    let right = [("PW", "p@ss/w%rd")];

    Report::of(&unstuck, &[]).await.says("Database", "failed", "Set the environment variable PW");
    Report::of(&unstuck, &[("PW", "hunter2")]).await.says("Database", "failed", "Give the right password");
    let report = Report::of(&unstuck, &right).await;
    report.says("Tables", "failed", "unstuck migrate");
    report.says("Permissions", "failed", "GRANT CREATE ON SCHEMA public TO guarded_owner");
    assert_eq!(db.number("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'unstuck%'").await, 0);

    unstuck_core::store::schema::migrate(&db.store).await.unwrap();
    let report = Report::of(&unstuck, &right).await;
    assert_eq!(report.code, 1);
    db.execute(report.says("Permissions", "failed", "unstuck_outbox")["sql"].as_str().unwrap()).await;

    let report = Report::of(&unstuck, &right).await;
    report.says("Permissions", "passed", "");
    report.says("Agents", "warning", "unstuck agent");
    assert_eq!(report.code, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn stripe_and_destinations_are_tried_without_sending_anything() {
    let (db, receiver) = (TestDb::new(Engine::Sqlite).await, Receiver::start().await);
    let stripe = Stripe::start().await.unwrap();
    let destination =
        |name, target: &str| format!("[[destination]]\nname = '{name}'\ntopics = ['*']\n{target}\n");
    #[cfg(feature = "kafka")]
    let cluster = rdkafka::mocking::MockCluster::new(1).unwrap();
    let sections = [
        format!("[stripe]\nbase_url = '{}'\nmax_per_second = 100\n", stripe.base_url()),
        destination("up", &format!("url = '{}'", receiver.url)),
        destination("down", &format!("url = 'http://127.0.0.1:{}/t0ken'", free_port())),
        destination("signed", &format!("url = '{}'\nsecret_env = 'SIGNING'", receiver.url)),
        #[cfg(feature = "kafka")]
        destination("stream", &format!("kafka = {{ brokers = '{}' }}", cluster.bootstrap_servers())),
    ];
    let unstuck = Unstuck::new(&db, &sections.concat());

    let report = Report::of(&unstuck, &[("STRIPE_API_KEY", stripe.read_only_key())]).await;
    report.says("Stripe", "passed", "test key");
    report.says("Destination up", "passed", "No message was sent");
    report.says("Destination down", "failed", "Connection refused");
    report.says("Destination signed", "failed", "SIGNING");
    #[cfg(feature = "kafka")]
    report.says("Destination stream", "passed", "");
    assert_eq!((report.code, receiver.count()), (1, 0));
    Report::of(&unstuck, &[("STRIPE_API_KEY", "sk_test_revoked")]).await.says(
        "Stripe",
        "failed",
        "turned the key down",
    );

    let text = unstuck.run(&["doctor"]).await.stdout;
    assert!(text.contains("Fix: Set the environment variable STRIPE_API_KEY"), "{text}");
    assert!(text.ends_with("3 failures, 1 warning.\n") && !text.contains("t0ken"), "{text}");
}
