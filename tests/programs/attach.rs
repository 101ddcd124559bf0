use std::fs;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::support::Unstuck;

const PASSWORD: &str = "s3cr3t/pw";

#[tokio::test(flavor = "multi_thread")]
async fn yes_refuses_to_guess_and_then_writes_a_config_that_an_agent_follows() {
    let (shop, own) = (TestDb::unmigrated(Engine::Postgres).await, TestDb::new(Engine::Sqlite).await);
    for statement in [
        "CREATE TABLE orders (id bigserial PRIMARY KEY, status integer, total integer, stripe_payment_intent_id text, created_at timestamptz)",
        "INSERT INTO orders SELECT i, i % 2, 4200, 'pi_' || i, now() - (70000 - i) * interval '1 day' / 10 FROM generate_series(1, 70000) i",
        "CREATE TABLE outbox (id bigserial PRIMARY KEY, topic text, payload jsonb, created_at timestamptz DEFAULT now(), sent_at timestamptz)",
        "INSERT INTO outbox (topic, payload, sent_at) VALUES ('order.paid', '{}', now()), ('order.paid', '{}', NULL)",
        "CREATE ROLE guarded_reader LOGIN PASSWORD 's3cr3t/pw'",
        "GRANT SELECT ON orders, outbox TO guarded_reader",
    ] {
        shop.execute(statement).await;
    }
    let before = format!("# Ours.\n{}", own.config_text("[orders]\nstuck_after = '1h'  # slow banks\n"));
    let unstuck = Unstuck::with_config(own.folder(), &before);
    let address = shop.url.replace("postgres@", "guarded_reader:s3cr3t%2Fpw@");
    let attach = async |flags: &str| {
        let mut command = unstuck.command(&["attach", &address, "--yes"]);
        // There is no keychain at this address.
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", own.folder().display()));
        let ran = command.args(flags.split_whitespace()).output().await.unwrap();
        let printed = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert!(!printed.contains("s3cr3t"), "{printed}");
        (ran.status.code().unwrap(), printed)
    };

    let (code, refusal) = attach("").await;
    assert!(
        ["--paid VALUES", "--currency CODE", "--amount-unit minor"].iter().all(|flag| refusal.contains(flag)),
        "{refusal}"
    );
    assert_eq!((code, fs::read_to_string(&unstuck.config).unwrap()), (2, before.clone()));

    let (code, report) =
        attach("--open 0 --paid 1 --currency usd --amount-unit minor --link https://shop.example/admin/{id}")
            .await;
    assert!(
        code == 0 && report.contains("$42.00") && report.contains("variable UNSTUCK_ORDERS_PASSWORD"),
        "{report}"
    );
    let written = fs::read_to_string(&unstuck.config).unwrap();
    assert!(
        written.starts_with(&before) && written.contains("admin/{id}") && !written.contains("s3cr3t"),
        "{written}"
    );
    assert_eq!(attach("").await, (0, "There is nothing new to attach.\n".into()));

    let with_password = |arguments: &[&str]| {
        let mut command = unstuck.command(arguments);
        command.env("UNSTUCK_ORDERS_PASSWORD", PASSWORD);
        command
    };
    let statements = async || {
        let checks: Vec<serde_json::Value> =
            serde_json::from_slice(&with_password(&["doctor", "--json"]).output().await.unwrap().stdout)
                .unwrap();
        checks.iter().filter_map(|check| check["sql"].as_str().map(str::to_owned)).collect::<Vec<_>>()
    };
    shop.execute("REVOKE SELECT ON outbox FROM guarded_reader").await;
    let fixes = statements().await;
    assert_eq!(
        fixes,
        [
            r#"CREATE INDEX CONCURRENTLY ON "orders" ("stripe_payment_intent_id");"#,
            r#"GRANT SELECT ON "outbox" TO guarded_reader;"#
        ]
    );
    for fix in fixes {
        shop.execute(&fix.replace(" CONCURRENTLY", "")).await;
    }
    assert_eq!(statements().await, [""; 0]);

    let _agent = crate::support::Process::start(with_password(&["agent"]), own.folder());
    for (kind, id) in [("order", "orders:70000"), ("message", "outbox:2")] {
        eventually(id, async || (unstuck.run(&["show", kind, id]).await.code == 0).then_some(())).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_interview_confirms_statuses_and_the_unit_and_takes_corrections() {
    let shop = TestDb::new(Engine::Sqlite).await;
    shop.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, state TEXT, total INTEGER, due INTEGER, created_at TEXT)").await;
    shop.execute("INSERT INTO orders VALUES (1, 'boxed', 1, 42, datetime()), (2, 'new', 1, 7, datetime())")
        .await;
    let unstuck = Unstuck { config: shop.folder().join("new.toml") };
    let answer = async |lines: &str| {
        let mut command = unstuck.command(&["attach", "test.db"]);
        command
            .current_dir(shop.folder())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(lines.as_bytes()).await.unwrap();
        let ran = child.wait_with_output().await.unwrap();
        (ran.status.code().unwrap(), String::from_utf8(ran.stderr).unwrap())
    };
    // Attach it, mistype a column and correct it, sort `boxed` at the second try, keep `new` as proposed.
    let answers = "y\namount=dew\namount=due\n\nshipped\nPaid\n\nsek\nmajor\n";

    assert_eq!(answer(answers).await.0, 2);
    assert_eq!(answer(&format!("{answers}n\n")).await.0, 3);
    assert!(!unstuck.config.exists());
    let (code, asked) = answer(&format!("{answers}\n")).await;
    for words in [
        "The nearest is `due`",
        "new (1 row) [open]",
        "minor units (SEK 0.07) or major ones (SEK 7.00)",
        "SEK 42.00",
    ] {
        assert!(code == 0 && asked.contains(words), "{asked}");
    }
    let written = fs::read_to_string(&unstuck.config).unwrap();
    for line in ["amount_unit = \"major\"", "[source.columns]", "amount = \"due\"", "paid = [\"boxed\"]"] {
        assert!(written.contains(line), "{written}");
    }
}
