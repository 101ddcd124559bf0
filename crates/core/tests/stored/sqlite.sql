-- Written by `make stored-databases`.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE unstuck_migrations (version BIGINT PRIMARY KEY, name TEXT NOT NULL, applied_at BIGINT NOT NULL);
INSERT INTO unstuck_migrations VALUES(1,'0001_agents_commands_alerts',1799099669560);
INSERT INTO unstuck_migrations VALUES(2,'0002_outbox',1799099669561);
INSERT INTO unstuck_migrations VALUES(3,'0003_schedule',1799099669562);
INSERT INTO unstuck_migrations VALUES(4,'0004_payments',1799099669563);
INSERT INTO unstuck_migrations VALUES(5,'0005_orders',1799099669565);
INSERT INTO unstuck_migrations VALUES(6,'0006_sources',1799099669568);
INSERT INTO unstuck_migrations VALUES(7,'0007_triage',1799099669570);
INSERT INTO unstuck_migrations VALUES(8,'0008_health',1799099669575);
INSERT INTO unstuck_migrations VALUES(9,'0009_team',1799099669576);
CREATE TABLE unstuck_agents (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    host        TEXT NOT NULL,
    pid         BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    seen_at     BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    stopped     BIGINT NOT NULL DEFAULT 0,
    crash_cause TEXT,
    -- The version of unstuck_pause that it obeys.
    pause_version BIGINT NOT NULL DEFAULT 0
);
INSERT INTO unstuck_agents VALUES('df67abb4b7ae4cf29cac652b7757c31f','test','shop-1',8396,1799099669663,1799099674213,1799099675291,1,NULL,1);
CREATE TABLE unstuck_pause (
    paused     BIGINT NOT NULL DEFAULT 0,
    version    BIGINT NOT NULL DEFAULT 1,
    actor      TEXT,
    reason     TEXT NOT NULL DEFAULT '',
    paused_at  BIGINT NOT NULL,
    resumed_at BIGINT NOT NULL DEFAULT 0,
    command_id BIGINT,
    -- Differs from unstuck_home in a restored copy.
    home       TEXT NOT NULL
);
INSERT INTO unstuck_pause VALUES(0,1,NULL,'',1799099669000,0,NULL,'here');
CREATE TABLE unstuck_claims (
    resource TEXT PRIMARY KEY,
    purpose  TEXT NOT NULL,
    agent_id TEXT,
    fence    BIGINT NOT NULL
);
INSERT INTO unstuck_claims VALUES('source:jobs','reading source jobs','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:0','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:1','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:10','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:11','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:12','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:13','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:14','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:15','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:2','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:3','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:4','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:5','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:6','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:7','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:8','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:invoicing:9','Delivering to invoicing','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:0','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:1','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:10','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:11','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:12','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:13','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:14','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:15','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:2','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:3','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:4','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:5','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:6','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:7','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:8','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('flow:default:9','running flow default','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:0','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:1','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:10','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:11','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:12','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:13','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:14','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:15','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:2','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:3','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:4','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:5','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:6','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:7','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:8','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('destination:mailer:9','Delivering to mailer','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('source:shop','reading source shop','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('provider','reading Stripe and sending refunds','df67abb4b7ae4cf29cac652b7757c31f',1);
INSERT INTO unstuck_claims VALUES('activity:rates','Running rates',NULL,2);
INSERT INTO unstuck_claims VALUES('activity:books','Running books',NULL,2);
CREATE TABLE unstuck_definitions (
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    summary     TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);
INSERT INTO unstuck_definitions VALUES('activity','books','6cdcc00073e6c6f44ac982f62ec8878d','{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:41999","check":null,"undo":null,"fallback":null}');
INSERT INTO unstuck_definitions VALUES('activity','rates','aa436fe9bd6cb91a6bc8f040ed0b5d4e','{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:41999","check":null,"undo":null,"fallback":null}');
INSERT INTO unstuck_definitions VALUES('destination','invoicing','39873bf4a290c78e61952257cab22e9f','{"topics":["order.*"],"target":"http://127.0.0.1:41999","max_per_second":null}');
INSERT INTO unstuck_definitions VALUES('destination','mailer','20f873aacea9ca381b2c0607da41920c','{"topics":["email"],"target":"http://127.0.0.1:41999","max_per_second":null}');
INSERT INTO unstuck_definitions VALUES('flow','default','81d9c5bc236dcde1637fdf09811f4f02','{"steps":[["payment",{"Payment":{"refund":false}}]],"retry":{"base":"100ms","max":"5m","period":null,"window":"1day"},"stuck_after":{"secs":900,"nanos":0}}');
INSERT INTO unstuck_definitions VALUES('outbox','keep_sent','04aa76605e383ef9e5c7904a5e62d469','"7days"');
INSERT INTO unstuck_definitions VALUES('provider','Stripe','7cb7e9d7924a40b597cf504b6e2c8651','{"lacks_key":"Set the environment variable UNSTUCK_UNSET, which holds the Stripe API key."}');
INSERT INTO unstuck_definitions VALUES('source','jobs','a3e22fca68419f75e9b16ba94a98c650','{"database":"/srv/shop/test.db","reads":"jobs","link":null,"write_backs":["retry"]}');
INSERT INTO unstuck_definitions VALUES('source','shop','d233f8927546e4bd37545cc7cd56365f','{"database":"/srv/shop/test.db","reads":"orders","link":null,"write_backs":[]}');
CREATE TABLE unstuck_offers (
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    agent_id    TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    summary     TEXT NOT NULL,
    PRIMARY KEY (kind, name, agent_id)
);
INSERT INTO unstuck_offers VALUES('destination','invoicing','df67abb4b7ae4cf29cac652b7757c31f','39873bf4a290c78e61952257cab22e9f','{"topics":["order.*"],"target":"http://127.0.0.1:41999","max_per_second":null}');
INSERT INTO unstuck_offers VALUES('destination','mailer','df67abb4b7ae4cf29cac652b7757c31f','20f873aacea9ca381b2c0607da41920c','{"topics":["email"],"target":"http://127.0.0.1:41999","max_per_second":null}');
INSERT INTO unstuck_offers VALUES('outbox','keep_sent','df67abb4b7ae4cf29cac652b7757c31f','04aa76605e383ef9e5c7904a5e62d469','"7days"');
INSERT INTO unstuck_offers VALUES('activity','rates','df67abb4b7ae4cf29cac652b7757c31f','aa436fe9bd6cb91a6bc8f040ed0b5d4e','{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:41999","check":null,"undo":null,"fallback":null}');
INSERT INTO unstuck_offers VALUES('activity','books','df67abb4b7ae4cf29cac652b7757c31f','6cdcc00073e6c6f44ac982f62ec8878d','{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:41999","check":null,"undo":null,"fallback":null}');
INSERT INTO unstuck_offers VALUES('flow','default','df67abb4b7ae4cf29cac652b7757c31f','81d9c5bc236dcde1637fdf09811f4f02','{"steps":[["payment",{"Payment":{"refund":false}}]],"retry":{"base":"100ms","max":"5m","period":null,"window":"1day"},"stuck_after":{"secs":900,"nanos":0}}');
INSERT INTO unstuck_offers VALUES('provider','Stripe','df67abb4b7ae4cf29cac652b7757c31f','7cb7e9d7924a40b597cf504b6e2c8651','{"lacks_key":"Set the environment variable UNSTUCK_UNSET, which holds the Stripe API key."}');
INSERT INTO unstuck_offers VALUES('source','jobs','df67abb4b7ae4cf29cac652b7757c31f','a3e22fca68419f75e9b16ba94a98c650','{"database":"/srv/shop/test.db","reads":"jobs","link":null,"write_backs":["retry"]}');
INSERT INTO unstuck_offers VALUES('source','shop','df67abb4b7ae4cf29cac652b7757c31f','d233f8927546e4bd37545cc7cd56365f','{"database":"/srv/shop/test.db","reads":"orders","link":null,"write_backs":[]}');
CREATE TABLE unstuck_commands (
    id           INTEGER PRIMARY KEY,
    key          TEXT NOT NULL UNIQUE,
    verb         TEXT NOT NULL,
    kind         TEXT NOT NULL,
    target       TEXT NOT NULL,
    seen_version BIGINT,
    reason       TEXT NOT NULL,
    actor        TEXT NOT NULL,
    -- The bulk command that sent it.
    part_of      BIGINT,
    at           BIGINT NOT NULL
);
INSERT INTO unstuck_commands VALUES(1,'000815e5-6bad-4f44-bdf0-70e7a857b1bb','compensate','payment','ch_rA5jXkKqUp3d3rXepsj7lNkj',1,'test','tester',NULL,1799099670343);
INSERT INTO unstuck_commands VALUES(2,'ac3b12a5-822f-43eb-93dc-38c55309ee5e','pair','pair','ch_hhpMkp59lotTlIsCW7EWMJUT+ch_RbXGwYdsC33ApLoHKErIk3cD',1,'test','tester',NULL,1799099670728);
INSERT INTO unstuck_commands VALUES(3,'97e1020b-55aa-4eae-8177-d279b06109e3','run','activity','rates',1,'test','tester',NULL,1799099670753);
INSERT INTO unstuck_commands VALUES(4,'af9fa391-06ff-47b2-9879-cbebb6743f29','run','activity','books',1,'test','tester',NULL,1799099670847);
INSERT INTO unstuck_commands VALUES(5,'aa88f1b8-fd74-45a3-a745-45822f970f76','confirm','bulk','1',1,'test','tester',NULL,1799099671046);
INSERT INTO unstuck_commands VALUES(6,'large','compensate','payment','ch_RbXGwYdsC33ApLoHKErIk3cD',2,'Ticket 7','sam',NULL,1799099675273);
INSERT INTO unstuck_commands VALUES(7,'e378057b-e0ba-42ce-8f72-5feacf136eea','retry','message','jobs:a',1,'test','tester',NULL,1799099675314);
INSERT INTO unstuck_commands VALUES(8,'8f0ae6b0-836a-4769-8a50-5996ea556fef','reconcile','payment','ch_hhpMkp59lotTlIsCW7EWMJUT',2,'test','tester',NULL,1799099675341);
CREATE TABLE unstuck_command_outcomes (
    id         INTEGER PRIMARY KEY,
    command_id BIGINT NOT NULL,
    state      TEXT NOT NULL,
    detail     TEXT NOT NULL,
    at         BIGINT NOT NULL
);
INSERT INTO unstuck_command_outcomes VALUES(1,1,'accepted','Refunds $42.00 to Visa ending 4242 (ana@example.com). The other charge, ch_rWUjxiGv9vm1wIk0p2JTVLiz, stays.',1799099670349);
INSERT INTO unstuck_command_outcomes VALUES(2,1,'done','Refunded $42.00.',1799099670547);
INSERT INTO unstuck_command_outcomes VALUES(3,2,'done','The two charges count as one purchase. Nothing has been refunded.',1799099670739);
INSERT INTO unstuck_command_outcomes VALUES(4,3,'accepted','Run 1 starts as soon as the activity is free.',1799099670764);
INSERT INTO unstuck_command_outcomes VALUES(5,3,'done','Attempt 1 ended well.',1799099670823);
INSERT INTO unstuck_command_outcomes VALUES(6,4,'accepted','Run 2 starts as soon as the activity is free.',1799099670855);
INSERT INTO unstuck_command_outcomes VALUES(7,4,'failed','Attempt 1 failed: HTTP 422 Unprocessable Entity. The run is now failed.',1799099670903);
INSERT INTO unstuck_command_outcomes VALUES(8,5,'accepted','Fail 1 message: under way.',1799099671047);
INSERT INTO unstuck_command_outcomes VALUES(9,5,'done','Fail 1 message: applied to 1.',1799099671068);
INSERT INTO unstuck_command_outcomes VALUES(10,6,'awaiting_approval','It waits for a second person, who has 60 minutes to approve it. It can refund $300.00, and one person may refund $200.00.',1799099675277);
INSERT INTO unstuck_command_outcomes VALUES(11,7,'accepted','An agent is passing it on to jobs.',1799099675327);
INSERT INTO unstuck_command_outcomes VALUES(12,8,'accepted','It will be read again from Stripe.',1799099675345);
CREATE TABLE unstuck_alerts (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    key             TEXT NOT NULL UNIQUE,
    -- Names it to outside services, which several databases may share.
    public_id       TEXT NOT NULL,
    incident        BIGINT NOT NULL,
    category        TEXT NOT NULL,
    severity        TEXT NOT NULL,
    title           TEXT NOT NULL,
    detail          TEXT NOT NULL,
    look_at         TEXT,
    look_at_state   TEXT,
    look_at_id      TEXT,
    occasion        BIGINT NOT NULL,
    occurrences     BIGINT NOT NULL DEFAULT 1,
    version         BIGINT NOT NULL DEFAULT 1,
    -- Its latest opening, and for how long it had been resolved before that.
    opened_at       BIGINT NOT NULL,
    quiet_before    BIGINT,
    raised_at       BIGINT NOT NULL,
    seen_at         BIGINT NOT NULL,
    acknowledged_at BIGINT,
    snoozed_until   BIGINT,
    -- When its problem went away.
    cleared_at      BIGINT,
    resolved_at     BIGINT
);
INSERT INTO unstuck_alerts VALUES(1,'stripe-key:test','f21d89726803437792d60e0ec390b620',0,'payments','critical','Agent test has no Stripe key','Set the environment variable UNSTUCK_UNSET, which holds the Stripe API key. Then restart it. Until then it checks no payments and sends no refunds.',NULL,NULL,NULL,0,1,1,1799099669819,NULL,1799099669819,1799099673943,NULL,NULL,NULL,NULL);
INSERT INTO unstuck_alerts VALUES(2,'findings:charged_twice','85d865be29614c55a504fa0d731dfcd1',0,'payments','critical','1 double charge','ben@example.com was charged a second time, $300.00, for one purchase, as support has confirmed. Refund the extra $300.00.','finding',NULL,'2',2,1,1,1799099671912,NULL,1799099671912,1799099673943,NULL,NULL,NULL,NULL);
INSERT INTO unstuck_alerts VALUES(3,'messages-stuck:jobs (attached)','fc4f65a183dd4e1c8dfc45119c69211d',0,'outbox','critical','1 message to jobs (attached) needs a person','Its source gives no error. Fix the cause and retry, or fail to let later messages go ahead.','message','stuck',NULL,0,1,1,1799099671913,NULL,1799099671913,1799099673943,NULL,NULL,NULL,NULL);
INSERT INTO unstuck_alerts VALUES(4,'messages-stuck:mailer','0272e869f403420fa615a8034481f3e3',0,'outbox','critical','1 message to mailer needs a person','HTTP 422 Unprocessable Entity. Fix the cause and retry, or fail to let later messages go ahead.','message','stuck',NULL,0,1,1,1799099671915,NULL,1799099671915,1799099673943,NULL,NULL,NULL,NULL);
INSERT INTO unstuck_alerts VALUES(5,'messages-unrouted','6cffa3d38e6b42698b04ee63516b9bf5',0,'outbox','warning','No destination for 1 message','No [[destination]] takes the topic nobody.listens. Add one, and they are sent by themselves.','message','unrouted',NULL,0,1,1,1799099671915,NULL,1799099671915,1799099673943,NULL,NULL,NULL,NULL);
INSERT INTO unstuck_alerts VALUES(6,'run-failed:books','640f097ce01540b5bbcbf4f285899adb',0,'schedule','critical','books failed','Attempt 1 failed: HTTP 422 Unprocessable Entity. Retry it or give it up.','run',NULL,'2',0,1,1,1799099671915,NULL,1799099671915,1799099673943,NULL,NULL,NULL,NULL);
INSERT INTO unstuck_alerts VALUES(7,'source-unreadable:jobs','9265a254d62b45809a84d8d24032aaac',0,'sources','warning','1 row of jobs cannot be read','Row b: `many` in tries is not a count. Mend the row, or the source''s mapping.','source',NULL,'jobs',0,1,1,1799099671916,NULL,1799099671916,1799099673943,NULL,NULL,NULL,NULL);
CREATE TABLE unstuck_alert_events (
    alert_id BIGINT NOT NULL,
    change   TEXT NOT NULL,
    at       BIGINT NOT NULL,
    -- For a resolution: how long the problem lasted.
    lasted   BIGINT
);
INSERT INTO unstuck_alert_events VALUES(1,'opened',1799099669819,NULL);
INSERT INTO unstuck_alert_events VALUES(2,'opened',1799099671912,NULL);
INSERT INTO unstuck_alert_events VALUES(3,'opened',1799099671913,NULL);
INSERT INTO unstuck_alert_events VALUES(4,'opened',1799099671915,NULL);
INSERT INTO unstuck_alert_events VALUES(5,'opened',1799099671915,NULL);
INSERT INTO unstuck_alert_events VALUES(6,'opened',1799099671915,NULL);
INSERT INTO unstuck_alert_events VALUES(7,'opened',1799099671916,NULL);
CREATE TABLE unstuck_outbox (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Random, because row numbers repeat after a restore and receivers drop repeats by id.
    public_id    TEXT NOT NULL UNIQUE DEFAULT ('msg_' || lower(hex(randomblob(16)))) CHECK (typeof(public_id) = 'text'),
    topic        TEXT NOT NULL,
    ordering_key TEXT,
    payload      TEXT NOT NULL,
    -- The application's own SQLite evaluates this, and may be too old for unixepoch('subsec').
    created_at   BIGINT NOT NULL DEFAULT (CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER)),
    source       TEXT NOT NULL DEFAULT 'local',
    version      BIGINT NOT NULL DEFAULT 1
, mirror TEXT);
INSERT INTO unstuck_outbox VALUES(1,'jobs:a','jobs',NULL,'',1799099669756,'jobs',2,'{"row":{"id":"a","stage":"failed","status":"dead","created_at":null,"done_at":null,"next_attempt_at":null,"attempts":5,"error":null,"topic":null,"ordering_key":null,"amount":null,"currency":null,"payment_id":null},"since":"2027-01-04T21:54:29.756Z","deleted":false,"unreadable":null,"sending":"retry","handed_back":false}');
INSERT INTO unstuck_outbox VALUES(2,'msg_463f5c5bc2bbd59420cae99fc783afb4','order.paid','ord_1','{"order_id":"ord_1","flow":"default","customer_email":"ana@example.com","amount":4200,"currency":"usd"}',1799099670031,'local',1,NULL);
INSERT INTO unstuck_outbox VALUES(3,'msg_c5a6fe6097c8934e8a97acc2e4bcd4de','order.paid','ord_2','{"order_id":"ord_2","flow":"default","customer_email":"ana@example.com","amount":4200,"currency":"usd"}',1799099670225,'local',1,NULL);
INSERT INTO unstuck_outbox VALUES(4,'msg_92b6d384ee2a8a47f42367ab0b6752b5','email','given up','given up:1',1799099670939,'local',1,NULL);
INSERT INTO unstuck_outbox VALUES(5,'msg_3789eddd5ce5a19e38977490d1957858','email','ord_1','ord_1:1',1799099671072,'local',1,NULL);
INSERT INTO unstuck_outbox VALUES(6,'msg_79a2ced3f6cb88d7e80b578a35d31076','email','ord_1','ord_1:2',1799099671072,'local',1,NULL);
INSERT INTO unstuck_outbox VALUES(7,'msg_198b611c9734cd2e5cbf004a2431617b','nobody.listens','k','k:1',1799099671131,'local',1,NULL);
INSERT INTO unstuck_outbox VALUES(8,'msg_62f51a98386415b67051b0ec931ed572','order.noted','ord_2','ord_2:1',1799099675296,'local',1,NULL);
CREATE TABLE unstuck_arrivals (
    message_id   INTEGER PRIMARY KEY,
    topic        TEXT NOT NULL,
    ordering_key TEXT,
    size         BIGINT NOT NULL
);
INSERT INTO unstuck_arrivals VALUES(8,'order.noted','ord_2',7);
CREATE TABLE unstuck_unrouted (
    message_id INTEGER PRIMARY KEY,
    topic      TEXT NOT NULL,
    state      TEXT NOT NULL
);
INSERT INTO unstuck_unrouted VALUES(7,'nobody.listens','unrouted');
CREATE TABLE unstuck_routing (routes TEXT NOT NULL, generation BIGINT NOT NULL DEFAULT 0);
INSERT INTO unstuck_routing VALUES('["email","order.*"]',1);
CREATE TABLE unstuck_destinations (
    name            TEXT PRIMARY KEY,
    -- A destination's positions are a range of their own, so one index serves every queue.
    first_position  BIGINT NOT NULL UNIQUE,
    next_position   BIGINT NOT NULL,
    backlog         BIGINT NOT NULL DEFAULT 0,
    sent            BIGINT NOT NULL DEFAULT 0,
    pruned          BIGINT NOT NULL DEFAULT 0,
    paused_because  TEXT,
    down_since      BIGINT,
    -- The last failure lay with the destination for certain, not with a message.
    unreachable     BIGINT NOT NULL DEFAULT 0,
    -- The length of all its past outages.
    downtime        BIGINT NOT NULL DEFAULT 0,
    last_error      TEXT,
    -- Rises when a person changes one of its messages, so that relays look again.
    revision        BIGINT NOT NULL DEFAULT 0,
    version         BIGINT NOT NULL DEFAULT 1,
    created_at      BIGINT NOT NULL,
    -- Two earlier readings of next_position and sent, for the rates.
    newer_at        BIGINT NOT NULL,
    newer_position  BIGINT NOT NULL,
    newer_sent      BIGINT NOT NULL DEFAULT 0,
    older_at        BIGINT NOT NULL,
    older_position  BIGINT NOT NULL,
    older_sent      BIGINT NOT NULL DEFAULT 0
);
INSERT INTO unstuck_destinations VALUES('invoicing',17592186044416,17592186044418,0,2,0,NULL,NULL,0,0,NULL,0,1,1799099669664,1799099674752,17592186044418,2,1799099669664,17592186044416,0);
INSERT INTO unstuck_destinations VALUES('mailer',35184372088832,35184372088835,2,0,0,NULL,NULL,0,0,NULL,1,1,1799099669665,1799099674752,35184372088835,0,1799099669665,35184372088832,0);
INSERT INTO unstuck_destinations VALUES('jobs (attached)',52776558133248,52776558133249,1,0,0,NULL,NULL,0,0,NULL,0,1,1799099669671,1799099674752,52776558133249,0,1799099669671,52776558133248,0);
CREATE TABLE unstuck_deliveries (
    position        INTEGER PRIMARY KEY,
    message_id      BIGINT NOT NULL,
    destination     TEXT NOT NULL,
    key_hash        BIGINT NOT NULL,
    size            BIGINT NOT NULL,
    state           TEXT NOT NULL DEFAULT 'pending',
    -- The position again, while held, retrying or stuck. No other index can stand in for one on this.
    parked_position BIGINT,
    next_attempt_at BIGINT,
    attempts        BIGINT NOT NULL DEFAULT 0,
    -- Less the destination's downtime until then, so that no outage counts against the retry window.
    failing_since   BIGINT,
    last_error      TEXT,
    cause           TEXT
);
INSERT INTO unstuck_deliveries VALUES(35184372088832,4,'mailer',1184849456836932301,10,'failed',NULL,NULL,1,1799099670987,'HTTP 422 Unprocessable Entity','HTTP 422 Unprocessable Entity');
INSERT INTO unstuck_deliveries VALUES(35184372088833,5,'mailer',2428199872574608910,7,'stuck',35184372088833,NULL,1,1799099671111,'HTTP 422 Unprocessable Entity','HTTP 422 Unprocessable Entity');
INSERT INTO unstuck_deliveries VALUES(35184372088834,6,'mailer',2428199872574608910,7,'held',35184372088834,NULL,0,NULL,NULL,NULL);
INSERT INTO unstuck_deliveries VALUES(52776558133248,1,'jobs (attached)',0,0,'stuck',NULL,NULL,5,NULL,'Its source gives no error','Its source gives no error');
CREATE TABLE unstuck_receipts (
    message_id  BIGINT NOT NULL,
    destination TEXT NOT NULL,
    sent_at     BIGINT NOT NULL,
    attempts    BIGINT NOT NULL,
    PRIMARY KEY (message_id, destination)
) WITHOUT ROWID;
INSERT INTO unstuck_receipts VALUES(2,'invoicing',1799099670108,1);
INSERT INTO unstuck_receipts VALUES(3,'invoicing',1799099670275,1);
CREATE TABLE unstuck_delivery_failures (
    message_id  BIGINT NOT NULL,
    destination TEXT NOT NULL,
    slot        BIGINT NOT NULL,
    attempt     BIGINT NOT NULL,
    error       TEXT NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (message_id, destination, slot)
);
INSERT INTO unstuck_delivery_failures VALUES(4,'mailer',1,1,'HTTP 422 Unprocessable Entity',1799099670991);
INSERT INTO unstuck_delivery_failures VALUES(5,'mailer',1,1,'HTTP 422 Unprocessable Entity',1799099671112);
CREATE TABLE unstuck_activities (
    name         TEXT PRIMARY KEY,
    version      BIGINT NOT NULL DEFAULT 1,
    paused       BIGINT NOT NULL DEFAULT 0,
    -- The schedule that next_at was worked out from.
    timing       TEXT NOT NULL,
    -- The first scheduled time that has not been dealt with.
    next_at      BIGINT NOT NULL,
    -- When an agent should look at it next. Too early is harmless.
    wake_at      BIGINT,
    -- Runs up to this scheduled time may have been pruned.
    pruned_until BIGINT
);
INSERT INTO unstuck_activities VALUES('books',2,0,'0 6 29 2 * UTC false',1835416800000,1835416800000,NULL);
INSERT INTO unstuck_activities VALUES('rates',2,0,'0 6 29 2 * UTC false',1835416800000,1835416800000,NULL);
CREATE TABLE unstuck_runs (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    source        TEXT NOT NULL DEFAULT 'local',
    external_id   TEXT,
    activity      TEXT NOT NULL,
    scheduled_at  BIGINT NOT NULL,
    -- It uses up no scheduled time.
    extra         BIGINT NOT NULL DEFAULT 0,
    -- A skipped or missed run stands for every time from this one to its own.
    first_missed  BIGINT,
    state         TEXT NOT NULL,
    version       BIGINT NOT NULL DEFAULT 1,
    error         TEXT,
    cause         TEXT,
    -- The step that is under way, comes next, or came last.
    step          TEXT NOT NULL DEFAULT 'action',
    steps         BIGINT NOT NULL DEFAULT 0,
    attempts      BIGINT NOT NULL DEFAULT 0,
    failures      BIGINT NOT NULL DEFAULT 0,
    lost_checks   BIGINT NOT NULL DEFAULT 0,
    failing_since BIGINT,
    due_at        BIGINT,
    -- Null while it runs under `unstuck wrap`, which sets heard_at instead.
    agent_id      TEXT,
    heard_at      BIGINT,
    -- The command that waits for this run's outcome, and the state that it found.
    command_id    BIGINT,
    prior_state   TEXT,
    triggered_at  BIGINT,
    triggered_by  TEXT,
    created_at    BIGINT NOT NULL,
    started_at    BIGINT,
    limit_at      BIGINT,
    ended_at      BIGINT
, mirror TEXT);
INSERT INTO unstuck_runs VALUES(1,'local',NULL,'rates',1799099670760,1,NULL,'succeeded',3,NULL,NULL,'action',1,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799099670760,1799099670803,1799103270803,1799099670822,NULL);
INSERT INTO unstuck_runs VALUES(2,'local',NULL,'books',1799099670853,1,NULL,'failed',3,'Attempt 1 failed: HTTP 422 Unprocessable Entity','Attempt # failed: HTTP 422 Unprocessable Entity','action',1,1,1,0,1799099670901,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799099670853,1799099670888,1799103270888,1799099670901,NULL);
CREATE TABLE unstuck_run_steps (
    run_id         BIGINT NOT NULL,
    number         BIGINT NOT NULL,
    step           TEXT NOT NULL,
    attempt        BIGINT NOT NULL,
    runner         TEXT NOT NULL,
    started_at     BIGINT NOT NULL,
    ended_at       BIGINT,
    outcome        TEXT,
    detail         TEXT NOT NULL DEFAULT '',
    output         TEXT NOT NULL DEFAULT '',
    -- What a superseded step reported afterwards.
    refused_at     BIGINT,
    refused_result TEXT,
    -- For a watched job: a digest of who reports on it, and of their id for it.
    job            TEXT,
    PRIMARY KEY (run_id, number)
);
INSERT INTO unstuck_run_steps VALUES(1,1,'action',1,'agent test',1799099670803,1799099670822,'done','','',NULL,NULL,NULL);
INSERT INTO unstuck_run_steps VALUES(2,1,'action',1,'agent test',1799099670888,1799099670901,'failed','HTTP 422 Unprocessable Entity','',NULL,NULL,NULL);
CREATE TABLE unstuck_ledger (
    id    BIGINT PRIMARY KEY,
    state TEXT NOT NULL
);
INSERT INTO unstuck_ledger VALUES(1,'{"account":"acct_T85W76SHFtRPNppXiSucPZSE","live":false,"metadata_key":"order_id","listing":null,"listed_from":"2026-12-05T21:54:29.887Z","newest_event":"2027-01-04T21:54:30Z","feed_pass":null,"swept_at":"2027-01-04T21:54:35.210Z","budget":{"per_month":10000000,"total_reads":38,"owed":17.938161265432104,"owed_at":"2027-01-04T21:54:35.217Z"},"trouble":null,"foreign_key":null,"deaf_agent":null,"sent_live_refund":false,"matching_is_broken":false,"unmatched_before":null}');
CREATE TABLE unstuck_payments (
    id            TEXT PRIMARY KEY,
    source        TEXT NOT NULL,
    state         TEXT NOT NULL,
    version       BIGINT NOT NULL,
    cause         TEXT,
    created_at    BIGINT NOT NULL,
    amount        BIGINT NOT NULL,
    kept          BIGINT NOT NULL,
    currency      TEXT NOT NULL,
    intent_id     TEXT,
    session_id    TEXT,
    order_ref     TEXT,
    client_ref    TEXT,
    order_id      TEXT,
    -- 1 or 0 once reviewed. NULL for charges that need no order, such as renewals and declined attempts.
    matched       BIGINT,
    email         TEXT,
    name          TEXT,
    customer_id   TEXT,
    fingerprint   TEXT,
    last4         TEXT,
    wallet_last4  TEXT,
    review_at     BIGINT,
    refund_due_at BIGINT,
    record        TEXT NOT NULL
);
INSERT INTO unstuck_payments VALUES('ch_RbXGwYdsC33ApLoHKErIk3cD','stripe','captured',2,NULL,1799099429000,30000,30000,'usd','pi_2wVrci7MujgudLFZtJ7dbniz',NULL,NULL,NULL,NULL,0,'ben@example.com',NULL,NULL,'0f0647246e73b483','4242',NULL,NULL,NULL,'{"charge":{"id":"ch_RbXGwYdsC33ApLoHKErIk3cD","intent":"pi_2wVrci7MujgudLFZtJ7dbniz","session":null,"order_ref":null,"client_ref":null,"status":"Captured","amount":30000,"captured":30000,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:50:29Z","email":"ben@example.com","name":null,"customer":null,"fingerprint":"0f0647246e73b483","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":null,"role":"extra","twin":{"id":"ch_hhpMkp59lotTlIsCW7EWMJUT","basis":"paired_by_hand"},"related":["ch_hhpMkp59lotTlIsCW7EWMJUT"],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":2,"read_at":"2027-01-04T21:54:29.980Z"}');
INSERT INTO unstuck_payments VALUES('ch_hhpMkp59lotTlIsCW7EWMJUT','stripe','captured',3,NULL,1799099369000,30000,30000,'usd','pi_lLprWhoVEfRaGG9KmNer4eEI',NULL,NULL,NULL,NULL,0,'ben@example.com',NULL,NULL,'0f0647246e73b483','4242',NULL,1799100269000,NULL,'{"charge":{"id":"ch_hhpMkp59lotTlIsCW7EWMJUT","intent":"pi_lLprWhoVEfRaGG9KmNer4eEI","session":null,"order_ref":null,"client_ref":null,"status":"Captured","amount":30000,"captured":30000,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:49:29Z","email":"ben@example.com","name":null,"customer":null,"fingerprint":"0f0647246e73b483","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":null,"role":"keeper","twin":null,"related":["ch_RbXGwYdsC33ApLoHKErIk3cD"],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":3,"read_at":"2027-01-04T21:54:29.980Z"}');
INSERT INTO unstuck_payments VALUES('ch_rA5jXkKqUp3d3rXepsj7lNkj','stripe','refunded',4,NULL,1799099609000,4200,0,'usd','pi_WDAyxRj2VHWPosT5O87TkJkX',NULL,'ord_1',NULL,'ord_1',1,'ana@example.com','ana ruiz',NULL,'cc635fc620f40c46','4242',NULL,NULL,NULL,'{"charge":{"id":"ch_rA5jXkKqUp3d3rXepsj7lNkj","intent":"pi_WDAyxRj2VHWPosT5O87TkJkX","session":null,"order_ref":"ord_1","client_ref":null,"status":"Captured","amount":4200,"captured":4200,"refunded":4200,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:53:29Z","email":"ana@example.com","name":"Ana Ruiz","customer":null,"fingerprint":"cc635fc620f40c46","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[{"id":"re_6PQaBQD0Wj9yhlivUZUyMIXx","amount":4200,"status":"succeeded","created":"2027-01-04T21:54:30Z","reason":null,"asked_by":"7d25ac6c10c9433e8cc5ce8ae4104a3e"}]},"standing":{"order_id":"ord_1","role":"extra","twin":{"id":"ch_rWUjxiGv9vm1wIk0p2JTVLiz","basis":"same_order"},"related":["ch_rWUjxiGv9vm1wIk0p2JTVLiz"],"obstacle":null,"order_is_short":false},"refund":{"id":"7d25ac6c10c9433e8cc5ce8ae4104a3e","purpose":"Duplicate","stage":"Succeeded","amount":4200,"command_id":1,"asked_at":"2027-01-04T21:54:30.344Z","due_at":"2027-01-04T21:54:30.493Z","attempts":1,"refusals":0,"sending":{"key":"unstuck-pair-e8c11ef52154d5cbb4b92be1f60ae9d3f705a266e4a0db886a543ca2560a5a08-0-0","as_duplicate":true,"since":"2027-01-04T21:54:30.449Z"},"provider_id":"re_6PQaBQD0Wj9yhlivUZUyMIXx","note":"Refunded $42.00"},"history":[],"version":4,"read_at":"2027-01-04T21:54:30.531Z"}');
INSERT INTO unstuck_payments VALUES('ch_rWUjxiGv9vm1wIk0p2JTVLiz','stripe','captured',1,NULL,1799099489000,4200,4200,'usd','pi_2w5Y9E0YE2IXPaRvpnupMAV6',NULL,'ord_1',NULL,'ord_1',1,'ana@example.com','ana ruiz',NULL,'cc635fc620f40c46','4242',NULL,NULL,NULL,'{"charge":{"id":"ch_rWUjxiGv9vm1wIk0p2JTVLiz","intent":"pi_2w5Y9E0YE2IXPaRvpnupMAV6","session":null,"order_ref":"ord_1","client_ref":null,"status":"Captured","amount":4200,"captured":4200,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:51:29Z","email":"ana@example.com","name":"Ana Ruiz","customer":null,"fingerprint":"cc635fc620f40c46","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":"ord_1","role":"keeper","twin":null,"related":["ch_rA5jXkKqUp3d3rXepsj7lNkj"],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":1,"read_at":"2027-01-04T21:54:30.427Z"}');
INSERT INTO unstuck_payments VALUES('ch_b3vt3sEQXuQTHM4CJf42ZZJR','stripe','captured',1,NULL,1799099670000,4200,4200,'usd','pi_gmv6qzcqM2KcsJC5s38OO2od','cs_test_ua9fFMVysCV6ulIOmMNVLSf5','ord_2',NULL,'ord_2',1,'cy@example.com','ana ruiz',NULL,'850eabf172a99649','4242',NULL,NULL,NULL,'{"charge":{"id":"ch_b3vt3sEQXuQTHM4CJf42ZZJR","intent":"pi_gmv6qzcqM2KcsJC5s38OO2od","session":"cs_test_ua9fFMVysCV6ulIOmMNVLSf5","order_ref":"ord_2","client_ref":null,"status":"Captured","amount":4200,"captured":4200,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:54:30Z","email":"cy@example.com","name":"Ana Ruiz","customer":null,"fingerprint":"850eabf172a99649","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":"ord_2","role":"pays","twin":null,"related":[],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":1,"read_at":"2027-01-04T21:54:30.273Z"}');
CREATE TABLE unstuck_payment_words (
    word       TEXT NOT NULL,
    payment_id TEXT NOT NULL,
    PRIMARY KEY (word, payment_id)
) WITHOUT ROWID;
INSERT INTO unstuck_payment_words VALUES('ben','ch_RbXGwYdsC33ApLoHKErIk3cD');
INSERT INTO unstuck_payment_words VALUES('com','ch_RbXGwYdsC33ApLoHKErIk3cD');
INSERT INTO unstuck_payment_words VALUES('example','ch_RbXGwYdsC33ApLoHKErIk3cD');
INSERT INTO unstuck_payment_words VALUES('ana','ch_b3vt3sEQXuQTHM4CJf42ZZJR');
INSERT INTO unstuck_payment_words VALUES('com','ch_b3vt3sEQXuQTHM4CJf42ZZJR');
INSERT INTO unstuck_payment_words VALUES('cy','ch_b3vt3sEQXuQTHM4CJf42ZZJR');
INSERT INTO unstuck_payment_words VALUES('example','ch_b3vt3sEQXuQTHM4CJf42ZZJR');
INSERT INTO unstuck_payment_words VALUES('ruiz','ch_b3vt3sEQXuQTHM4CJf42ZZJR');
INSERT INTO unstuck_payment_words VALUES('ben','ch_hhpMkp59lotTlIsCW7EWMJUT');
INSERT INTO unstuck_payment_words VALUES('com','ch_hhpMkp59lotTlIsCW7EWMJUT');
INSERT INTO unstuck_payment_words VALUES('example','ch_hhpMkp59lotTlIsCW7EWMJUT');
INSERT INTO unstuck_payment_words VALUES('ana','ch_rA5jXkKqUp3d3rXepsj7lNkj');
INSERT INTO unstuck_payment_words VALUES('com','ch_rA5jXkKqUp3d3rXepsj7lNkj');
INSERT INTO unstuck_payment_words VALUES('example','ch_rA5jXkKqUp3d3rXepsj7lNkj');
INSERT INTO unstuck_payment_words VALUES('ruiz','ch_rA5jXkKqUp3d3rXepsj7lNkj');
INSERT INTO unstuck_payment_words VALUES('ana','ch_rWUjxiGv9vm1wIk0p2JTVLiz');
INSERT INTO unstuck_payment_words VALUES('com','ch_rWUjxiGv9vm1wIk0p2JTVLiz');
INSERT INTO unstuck_payment_words VALUES('example','ch_rWUjxiGv9vm1wIk0p2JTVLiz');
INSERT INTO unstuck_payment_words VALUES('ruiz','ch_rWUjxiGv9vm1wIk0p2JTVLiz');
CREATE TABLE unstuck_checkouts (
    intent     TEXT PRIMARY KEY,
    session    TEXT NOT NULL,
    order_ref  TEXT,
    client_ref TEXT
);
INSERT INTO unstuck_checkouts VALUES('pi_gmv6qzcqM2KcsJC5s38OO2od','cs_test_ua9fFMVysCV6ulIOmMNVLSf5','ord_2',NULL);
CREATE TABLE unstuck_provider_events (
    id      TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);
INSERT INTO unstuck_provider_events VALUES('evt_5XUt1evUmDBr08FCpHLru8av',1799099670126);
INSERT INTO unstuck_provider_events VALUES('evt_P2ZwS6Xe3QOiM1ckz70wQcog',1799099670126);
INSERT INTO unstuck_provider_events VALUES('evt_snS7FQU6PRVvppQDrPlXQCbc',1799099670126);
INSERT INTO unstuck_provider_events VALUES('evt_aVYQL82gqNuydbIKsWDsLssV',1799099670126);
INSERT INTO unstuck_provider_events VALUES('evt_Ynb617nAWunD8hO4bGhAUxnn',1799099670126);
INSERT INTO unstuck_provider_events VALUES('evt_3CT5vucBhGqMmy2oZmABdngQ',1799099670126);
INSERT INTO unstuck_provider_events VALUES('evt_WREcG4eEk5Obbme6kXoFwTkR',1799099670126);
INSERT INTO unstuck_provider_events VALUES('evt_9MscGmOtJVlcjKrMaXQ0lM9m',1799099670517);
INSERT INTO unstuck_provider_events VALUES('evt_uIC1FiETRIxwzbV4YD1bktkL',1799099670517);
CREATE TABLE unstuck_rereads (
    reference  TEXT PRIMARY KEY,
    asked_at   BIGINT NOT NULL,
    command_id BIGINT
);
INSERT INTO unstuck_rereads VALUES('ch_hhpMkp59lotTlIsCW7EWMJUT',1799099675343,8);
CREATE TABLE unstuck_orders (
    id             TEXT NOT NULL PRIMARY KEY
        CONSTRAINT order_id_has_1_to_200_characters CHECK (length(id) BETWEEN 1 AND 200),
    customer_email TEXT,
    amount         INTEGER NOT NULL CONSTRAINT amount_is_not_negative CHECK (amount >= 0),
    currency       TEXT NOT NULL CONSTRAINT currency_has_three_letters CHECK (length(trim(currency)) = 3),
    flow           TEXT NOT NULL DEFAULT 'default',
    -- The Checkout Session, intent or charge that the shop holds for this order.
    payment_id     TEXT,
    created_at     INTEGER NOT NULL DEFAULT (CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)),
    source         TEXT NOT NULL DEFAULT 'local',
    external_id    TEXT,
    state          TEXT NOT NULL DEFAULT 'open' CONSTRAINT order_state_is_known CHECK (state IN
        ('open', 'stuck', 'compensating', 'undo_stuck', 'paid', 'completed', 'abandoned', 'failed', 'compensated')),
    version        INTEGER NOT NULL DEFAULT 1,
    cause          TEXT,
    lane           INTEGER NOT NULL DEFAULT (random() & 15),
    -- When its flow, the provider and its findings are next looked at.
    due_at         INTEGER DEFAULT 0,
    check_at       INTEGER,
    review_at      INTEGER,
    progress       TEXT NOT NULL DEFAULT '{}'
) STRICT;
INSERT INTO unstuck_orders VALUES('ord_1','ana@example.com',4200,'usd','default',NULL,1799099669636,'local',NULL,'paid',3,NULL,4,NULL,NULL,NULL,'{"waits_for":"Nothing","step":"","done":["payment"],"moved_at":"2027-01-04T21:54:30.030Z","money":{"outstanding":"$42.00","amounts":[[4200,"usd"]],"processing":false,"ever_captured":true},"counted_as_paid":true,"history":[[1799099670030,"good","Paid: Stripe has $42.00."]]}');
INSERT INTO unstuck_orders VALUES('shop:1',NULL,100,'usd','(shop)',NULL,1799099669630,'shop','1','open',1,NULL,9,NULL,1799100569630,NULL,'{"waits_for":"Nothing","step":"","done":[],"moved_at":null,"why":"It waits for the customer to pay.","check":{"round":1,"asked_at":"2027-01-04T21:54:29.952Z","repeats":0,"command_id":null,"closing":null,"coverage":null},"mirror":{"row":{"id":"1","stage":"open","status":"pending","created_at":"2027-01-04T21:54:29.630Z","done_at":null,"next_attempt_at":null,"attempts":0,"error":null,"topic":null,"ordering_key":null,"amount":100,"currency":"usd","payment_id":null},"since":"2027-01-04T21:54:29.630Z","deleted":false,"unreadable":null,"sending":null,"handed_back":false},"history":[[1799099669867,"busy","In shop, it is pending."]]}');
INSERT INTO unstuck_orders VALUES('ord_2','ana@example.com',4200,'usd','default',NULL,1799099670068,'local',NULL,'paid',2,NULL,3,NULL,NULL,NULL,'{"waits_for":"Nothing","step":"","done":["payment"],"moved_at":"2027-01-04T21:54:30.223Z","money":{"outstanding":"$42.00","amounts":[[4200,"usd"]],"processing":false,"ever_captured":true},"counted_as_paid":true,"history":[[1799099670223,"good","Paid: Stripe has $42.00."]]}');
CREATE TABLE unstuck_findings (
    id         INTEGER PRIMARY KEY,
    key        TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    state      TEXT NOT NULL,
    version    BIGINT NOT NULL DEFAULT 1,
    sentence   TEXT NOT NULL,
    advice     TEXT NOT NULL,
    payment_id TEXT,
    twin_id    TEXT,
    order_id   TEXT,
    at_risk    BIGINT NOT NULL,
    currency   TEXT NOT NULL,
    found_at   BIGINT NOT NULL,
    closed_at  BIGINT
);
INSERT INTO unstuck_findings VALUES(1,'charged_twice:ch_rA5jXkKqUp3d3rXepsj7lNkj','charged_twice','resolved',3,'ana@example.com was charged $42.00 twice for order ord_1, 2 minutes apart.','Refund the extra $42.00.','ch_rA5jXkKqUp3d3rXepsj7lNkj','ch_rWUjxiGv9vm1wIk0p2JTVLiz','ord_1',4200,'usd',1799099670059,1799099670579);
INSERT INTO unstuck_findings VALUES(2,'charged_twice:ch_RbXGwYdsC33ApLoHKErIk3cD','charged_twice','open',1,'ben@example.com was charged a second time, $300.00, for one purchase, as support has confirmed.','Refund the extra $300.00.','ch_RbXGwYdsC33ApLoHKErIk3cD','ch_hhpMkp59lotTlIsCW7EWMJUT',NULL,30000,'usd',1799099670739,NULL);
CREATE TABLE unstuck_pairs (
    first     TEXT NOT NULL,
    second    TEXT NOT NULL,
    same      BIGINT NOT NULL,
    version   BIGINT NOT NULL,
    judged_at BIGINT NOT NULL,
    PRIMARY KEY (first, second)
);
INSERT INTO unstuck_pairs VALUES('ch_RbXGwYdsC33ApLoHKErIk3cD','ch_hhpMkp59lotTlIsCW7EWMJUT',1,2,1799099670733);
CREATE TABLE unstuck_lookups (
    text        TEXT PRIMARY KEY,
    asked_at    BIGINT NOT NULL,
    answered_at BIGINT,
    failure     TEXT
);
INSERT INTO unstuck_lookups VALUES('ana@example.com',1799099675348,NULL,NULL);
CREATE TABLE unstuck_sources (
    name          TEXT PRIMARY KEY,
    kind          TEXT NOT NULL,
    -- A hash of its database, table and id column. When it changes, the mirrored rows are of another table.
    identity      TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    -- When the last whole refresh began, and the id from which the next one looks for new rows.
    read_at       BIGINT,
    read_from_id  BIGINT,
    fresh_until   BIGINT NOT NULL,
    error         TEXT,
    failing_since BIGINT,
    -- Why it could not be asked about payments without an order.
    trace_error   TEXT,
    full_pass_at  BIGINT,
    -- Unfinished rows from before watch_from. NULL while that is not known.
    older         BIGINT,
    without_id    BIGINT NOT NULL DEFAULT 0,
    unfinished    BIGINT NOT NULL DEFAULT 0,
    -- Since when the oldest row that should have left has waited.
    waiting_since BIGINT,
    -- When a row was last seen to leave, and how many have been.
    left_at       BIGINT NOT NULL,
    departures    BIGINT NOT NULL DEFAULT 0,
    -- The rows that are overdue while none leaves.
    stalled       BIGINT NOT NULL DEFAULT 0
);
INSERT INTO unstuck_sources VALUES('jobs','messages','7d4429d5fdd96d164c05942e2af0e5cb',1799099669671,1799099674975,NULL,1799099724980,NULL,NULL,NULL,1799099669913,0,0,1,NULL,1799099669671,0,0);
INSERT INTO unstuck_sources VALUES('shop','orders','e2aa04f347b0e941cbab7baf91178ad3',1799099669671,1799099674987,NULL,1799099725025,NULL,NULL,NULL,1799099669918,0,0,1,NULL,1799099669671,0,0);
CREATE TABLE unstuck_unreadable_rows (
    source TEXT NOT NULL,
    id     TEXT NOT NULL,
    why    TEXT NOT NULL,
    PRIMARY KEY (source, id)
);
INSERT INTO unstuck_unreadable_rows VALUES('jobs','b','`many` in tries is not a count');
CREATE TABLE unstuck_payment_traces (
    payment_id TEXT NOT NULL,
    source     TEXT NOT NULL,
    -- The order id and the session that it was asked about. A charge may get them later.
    clues      TEXT NOT NULL,
    found      BIGINT NOT NULL,
    PRIMARY KEY (payment_id, source)
);
INSERT INTO unstuck_payment_traces VALUES('ch_RbXGwYdsC33ApLoHKErIk3cD','shop','',0);
INSERT INTO unstuck_payment_traces VALUES('ch_hhpMkp59lotTlIsCW7EWMJUT','shop','',0);
CREATE TABLE unstuck_write_backs (
    source     TEXT NOT NULL,
    row_id     TEXT NOT NULL,
    verb       TEXT NOT NULL,
    command_id BIGINT NOT NULL,
    key        TEXT NOT NULL,
    -- Hashes of the row: as the person saw it, and as it was when a request left that may have had its effect.
    seen       TEXT NOT NULL,
    sent       TEXT,
    failures   BIGINT NOT NULL DEFAULT 0,
    cause      TEXT,
    due_at     BIGINT NOT NULL,
    PRIMARY KEY (source, row_id)
);
INSERT INTO unstuck_write_backs VALUES('jobs','a','retry',7,'17d8633c-60ed-46bf-aa8b-a86f53cf3445','5be42baa90807e8cf42f722c38df1255',NULL,0,NULL,1799099675319);
CREATE TABLE unstuck_bulks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    state      TEXT NOT NULL DEFAULT 'previewed',
    version    BIGINT NOT NULL DEFAULT 1,
    verb       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    plan       TEXT NOT NULL,
    next_step  BIGINT NOT NULL DEFAULT 0,
    applied    BIGINT NOT NULL DEFAULT 0,
    skipped    TEXT NOT NULL DEFAULT '[]',
    command_id BIGINT,
    actor      TEXT,
    reason     TEXT,
    created_at BIGINT NOT NULL,
    moved_at   BIGINT NOT NULL
);
INSERT INTO unstuck_bulks VALUES(1,'done',3,'fail','message','{"scope":"state stuck, at mailer","tag":null,"total":1,"steps":1,"dangerous":1,"refunds":[],"left_out":[],"cut":false,"examples":[["msg_92b6d384ee2a8a47f42367ab0b6752b5","Gives up on delivering it to mailer, and keeps it here. Later messages with its key go ahead."]]}',1,1,'[]',5,'tester','test',1799099671036,1799099671067);
INSERT INTO unstuck_bulks VALUES(2,'previewed',1,'fail','message','{"scope":"state stuck, at mailer","tag":null,"total":1,"steps":1,"dangerous":1,"refunds":[],"left_out":[],"cut":false,"examples":[["msg_3789eddd5ce5a19e38977490d1957858","Gives up on delivering it to mailer, and keeps it here. Later messages with its key go ahead."]]}',0,0,'[]',NULL,NULL,NULL,1799099671126,1799099671126);
CREATE TABLE unstuck_bulk_steps (
    bulk_id BIGINT NOT NULL,
    number  BIGINT NOT NULL,
    step    TEXT NOT NULL,
    PRIMARY KEY (bulk_id, number)
);
INSERT INTO unstuck_bulk_steps VALUES(2,0,'{"together":[[5,["msg_3789eddd5ce5a19e38977490d1957858",1,"e474ad26"]]]}');
CREATE TABLE unstuck_command_targets (
    kind         TEXT NOT NULL,
    target       TEXT NOT NULL,
    seen_version BIGINT NOT NULL,
    command_id   BIGINT NOT NULL,
    PRIMARY KEY (target, kind, seen_version)
) WITHOUT ROWID;
INSERT INTO unstuck_command_targets VALUES('message','msg_92b6d384ee2a8a47f42367ab0b6752b5',1,5);
CREATE TABLE unstuck_tallies (
    kind  TEXT NOT NULL,
    state TEXT NOT NULL,
    place TEXT NOT NULL,
    cause TEXT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (kind, state, place, cause)
) WITHOUT ROWID;
INSERT INTO unstuck_tallies VALUES('finding','fixing','','',0);
INSERT INTO unstuck_tallies VALUES('finding','open','','charged twice',1);
INSERT INTO unstuck_tallies VALUES('finding','resolved','','',1);
INSERT INTO unstuck_tallies VALUES('message','failed','','',1);
INSERT INTO unstuck_tallies VALUES('message','held','','',1);
INSERT INTO unstuck_tallies VALUES('message','stuck','jobs (attached)','Its source gives no error',1);
INSERT INTO unstuck_tallies VALUES('message','stuck','mailer','HTTP 422 Unprocessable Entity',1);
INSERT INTO unstuck_tallies VALUES('message','unrouted','nobody.listens','',1);
INSERT INTO unstuck_tallies VALUES('order','open','','',1);
INSERT INTO unstuck_tallies VALUES('order','paid','','',2);
INSERT INTO unstuck_tallies VALUES('payment','captured','','',4);
INSERT INTO unstuck_tallies VALUES('payment','refunded','','',1);
INSERT INTO unstuck_tallies VALUES('payment','refunding','','',0);
INSERT INTO unstuck_tallies VALUES('run','failed','books','Attempt # failed: HTTP 422 Unprocessable Entity',1);
INSERT INTO unstuck_tallies VALUES('run','running','','',0);
INSERT INTO unstuck_tallies VALUES('run','succeeded','','',1);
INSERT INTO unstuck_tallies VALUES('run','waiting','','',0);
CREATE TABLE unstuck_order_in_the_way (id TEXT, state TEXT, source TEXT, cause TEXT);
INSERT INTO unstuck_order_in_the_way VALUES('ord_1','paid','local',NULL);
CREATE TABLE unstuck_health (
    period TEXT NOT NULL,
    at     BIGINT NOT NULL,
    rollup TEXT NOT NULL,
    PRIMARY KEY (period, at)
) WITHOUT ROWID;
INSERT INTO unstuck_health VALUES('day',1799099400000,'{"at":"2027-01-04T21:50:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:29.727Z","last_backlog":0}');
INSERT INTO unstuck_health VALUES('hour',1799099640000,'{"at":"2027-01-04T21:54:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:29.727Z","last_backlog":0}');
INSERT INTO unstuck_health VALUES('month',1799092800000,'{"at":"2027-01-04T20:00:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:29.727Z","last_backlog":0}');
INSERT INTO unstuck_health VALUES('quarter',1799085600000,'{"at":"2027-01-04T18:00:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:29.727Z","last_backlog":0}');
INSERT INTO unstuck_health VALUES('week',1799098200000,'{"at":"2027-01-04T21:30:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:29.727Z","last_backlog":0}');
CREATE TABLE unstuck_last_reading (at BIGINT NOT NULL, delivered BIGINT NOT NULL);
INSERT INTO unstuck_last_reading VALUES(1799099669727,0);
CREATE TABLE unstuck_alert_posts (
    channel        TEXT NOT NULL,
    alert_id       BIGINT NOT NULL,
    told_state     TEXT,
    told_raised_at BIGINT,
    failing_since  BIGINT,
    error          TEXT,
    PRIMARY KEY (channel, alert_id)
);
INSERT INTO unstuck_alert_posts VALUES('Slack',1,'open',1799099675364,NULL,NULL);
CREATE TABLE unstuck_tokens (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    digest     TEXT NOT NULL UNIQUE,
    holder     TEXT NOT NULL,
    role       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    revoked_at BIGINT,
    revoked_by TEXT,
    -- No server gives this token an answer that was read before its last write.
    wrote_at   BIGINT NOT NULL DEFAULT 0
);
INSERT INTO unstuck_tokens VALUES(1,'aabca9d4fc86b63804e0af42e5b8380178a236fd11f289c8608acba65eba099c','sam','support',1799099675247,'tester',NULL,NULL,0);
CREATE TABLE unstuck_approvals (
    command_id BIGINT PRIMARY KEY,
    state      TEXT NOT NULL,
    -- What the requester saw, as JSON.
    stake      TEXT NOT NULL,
    title      TEXT NOT NULL,
    effect     TEXT NOT NULL,
    rule       TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    decided_at BIGINT,
    decided_by TEXT
);
INSERT INTO unstuck_approvals VALUES(6,'waiting','{"verb":"compensate","kind":"payment","items":1,"money":[{"amount":30000,"currency":"usd","text":"$300.00"}]}','$300.00 · ben@example.com','Refunds $300.00 to Visa ending 4242 (ben@example.com). The other charge, ch_hhpMkp59lotTlIsCW7EWMJUT, stays.','It can refund $300.00, and one person may refund $200.00.',1799103275277,NULL,NULL);
CREATE TABLE unstuck_idempotency (
    holder      TEXT NOT NULL,
    key_digest  TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    reply       TEXT,
    at          BIGINT NOT NULL,
    PRIMARY KEY (holder, key_digest)
);
INSERT INTO unstuck_idempotency VALUES('shop','0a','0b','{}',1799099675351);
CREATE TABLE unstuck_erased (
    digest TEXT PRIMARY KEY,
    at     BIGINT NOT NULL
);
INSERT INTO unstuck_erased VALUES('0c',1799099675361);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('unstuck_alerts',7);
INSERT INTO sqlite_sequence VALUES('unstuck_outbox',9);
INSERT INTO sqlite_sequence VALUES('unstuck_runs',2);
INSERT INTO sqlite_sequence VALUES('unstuck_bulks',2);
INSERT INTO sqlite_sequence VALUES('unstuck_tokens',1);
CREATE VIEW unstuck_home AS SELECT 'here' AS home;
CREATE INDEX unstuck_claims_held ON unstuck_claims (agent_id) WHERE agent_id IS NOT NULL;
CREATE INDEX unstuck_commands_target ON unstuck_commands (kind, target, id);
CREATE INDEX unstuck_command_outcomes_command ON unstuck_command_outcomes (command_id, id);
CREATE INDEX unstuck_alerts_newest ON unstuck_alerts (opened_at, id);
CREATE INDEX unstuck_alerts_unresolved ON unstuck_alerts (opened_at, id) WHERE resolved_at IS NULL;
CREATE INDEX unstuck_alert_events_alert ON unstuck_alert_events (alert_id, at);
CREATE INDEX unstuck_alert_events_age ON unstuck_alert_events (at);
CREATE TRIGGER unstuck_note_arrivals AFTER INSERT ON unstuck_outbox WHEN NEW.source = 'local'
BEGIN
    INSERT INTO unstuck_arrivals (message_id, topic, ordering_key, size)
    VALUES (NEW.id, NEW.topic, NEW.ordering_key, length(CAST(NEW.payload AS BLOB)));
END;
CREATE INDEX unstuck_deliveries_message ON unstuck_deliveries (message_id);
CREATE INDEX unstuck_deliveries_parked ON unstuck_deliveries (key_hash, parked_position) WHERE parked_position IS NOT NULL;
CREATE INDEX unstuck_deliveries_due ON unstuck_deliveries (destination, next_attempt_at) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX unstuck_deliveries_troubled ON unstuck_deliveries (state, message_id, destination) WHERE state <> 'pending';
CREATE TRIGGER unstuck_keep_unsent BEFORE DELETE ON unstuck_outbox
WHEN EXISTS (SELECT 1 FROM unstuck_arrivals WHERE message_id = OLD.id)
    OR EXISTS (SELECT 1 FROM unstuck_unrouted WHERE message_id = OLD.id)
    OR EXISTS (SELECT 1 FROM unstuck_deliveries WHERE message_id = OLD.id)
BEGIN
    SELECT RAISE(ABORT, 'This message is unsent and cannot be deleted.');
END;
CREATE INDEX unstuck_activities_wake ON unstuck_activities (wake_at);
CREATE UNIQUE INDEX unstuck_runs_once ON unstuck_runs (activity, scheduled_at) WHERE extra = 0;
CREATE UNIQUE INDEX unstuck_runs_external ON unstuck_runs (source, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_runs_state ON unstuck_runs (state, id);
CREATE INDEX unstuck_runs_activity_state ON unstuck_runs (activity, state, scheduled_at);
CREATE INDEX unstuck_runs_activity_ended ON unstuck_runs (activity, ended_at);
CREATE INDEX unstuck_run_steps_stalled ON unstuck_run_steps (ended_at) WHERE outcome = 'stalled';
CREATE UNIQUE INDEX unstuck_run_steps_job ON unstuck_run_steps (job) WHERE job IS NOT NULL;
CREATE INDEX unstuck_payments_newest ON unstuck_payments (created_at, id);
CREATE INDEX unstuck_payments_state ON unstuck_payments (state, created_at, id);
CREATE INDEX unstuck_payments_amount ON unstuck_payments (amount, created_at);
CREATE INDEX unstuck_payments_intent ON unstuck_payments (intent_id);
CREATE INDEX unstuck_payments_session ON unstuck_payments (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX unstuck_payments_order_ref ON unstuck_payments (order_ref) WHERE order_ref IS NOT NULL;
CREATE INDEX unstuck_payments_client_ref ON unstuck_payments (client_ref) WHERE client_ref IS NOT NULL;
CREATE INDEX unstuck_payments_order ON unstuck_payments (order_id) WHERE order_id IS NOT NULL;
CREATE INDEX unstuck_payments_typed_id ON unstuck_payments (lower(id));
CREATE INDEX unstuck_payments_typed_intent ON unstuck_payments (lower(intent_id));
CREATE INDEX unstuck_payments_typed_session ON unstuck_payments (lower(session_id));
CREATE INDEX unstuck_payments_typed_order_ref ON unstuck_payments (lower(order_ref));
CREATE INDEX unstuck_payments_typed_order ON unstuck_payments (lower(order_id));
CREATE INDEX unstuck_payments_email ON unstuck_payments (email);
CREATE INDEX unstuck_payments_last4 ON unstuck_payments (last4);
CREATE INDEX unstuck_payments_wallet ON unstuck_payments (wallet_last4) WHERE wallet_last4 IS NOT NULL;
CREATE INDEX unstuck_payments_review ON unstuck_payments (review_at) WHERE review_at IS NOT NULL;
CREATE INDEX unstuck_payments_refund ON unstuck_payments (refund_due_at) WHERE refund_due_at IS NOT NULL;
CREATE INDEX unstuck_payment_words_payment ON unstuck_payment_words (payment_id);
CREATE INDEX unstuck_provider_events_age ON unstuck_provider_events (seen_at);
CREATE INDEX unstuck_rereads_age ON unstuck_rereads (asked_at);
CREATE UNIQUE INDEX unstuck_orders_external ON unstuck_orders (source, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_orders_state ON unstuck_orders (state, created_at, id);
CREATE INDEX unstuck_orders_email ON unstuck_orders (lower(trim(customer_email)));
CREATE INDEX unstuck_orders_lower_id ON unstuck_orders (lower(id));
CREATE INDEX unstuck_orders_payment ON unstuck_orders (payment_id) WHERE payment_id IS NOT NULL;
CREATE INDEX unstuck_orders_due ON unstuck_orders (flow, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX unstuck_orders_check ON unstuck_orders (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX unstuck_orders_review ON unstuck_orders (review_at) WHERE review_at IS NOT NULL;
CREATE TRIGGER unstuck_orders_rematch AFTER UPDATE OF payment_id ON unstuck_orders
WHEN OLD.payment_id IS NOT NEW.payment_id
BEGIN
    UPDATE unstuck_orders SET review_at = 0, check_at = CASE WHEN progress LIKE '%"coverage":"%'
        THEN min(coalesce(check_at, created_at), created_at) ELSE check_at END
    WHERE id = NEW.id;
END;
CREATE INDEX unstuck_findings_state ON unstuck_findings (state, id);
CREATE INDEX unstuck_findings_payment ON unstuck_findings (payment_id);
CREATE INDEX unstuck_findings_order ON unstuck_findings (order_id);
CREATE INDEX unstuck_pairs_second ON unstuck_pairs (second);
CREATE INDEX unstuck_orders_external_id ON unstuck_orders (external_id) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_orders_typed_external_id ON unstuck_orders (lower(external_id)) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_payments_unmatched ON unstuck_payments (created_at) WHERE matched = 0;
CREATE INDEX unstuck_write_backs_due ON unstuck_write_backs (source, due_at);
CREATE INDEX unstuck_bulks_state ON unstuck_bulks (state, moved_at);
CREATE INDEX unstuck_commands_parts ON unstuck_commands (part_of) WHERE part_of IS NOT NULL;
CREATE INDEX unstuck_outbox_key ON unstuck_outbox (substr(ordering_key, 1, 100)) WHERE ordering_key IS NOT NULL;
CREATE INDEX unstuck_deliveries_cause ON unstuck_deliveries (state, cause, message_id) WHERE cause IS NOT NULL;
CREATE INDEX unstuck_unrouted_state ON unstuck_unrouted (state, message_id);
CREATE INDEX unstuck_orders_cause ON unstuck_orders (state, cause, created_at, id) WHERE cause IS NOT NULL;
CREATE INDEX unstuck_payments_name ON unstuck_payments (name);
CREATE VIEW unstuck_changes (kind, state, place, cause, change) AS SELECT 0, 0, 0, 0, 0;
CREATE TRIGGER unstuck_tally INSTEAD OF INSERT ON unstuck_changes
WHEN NOT (NEW.kind = 'message' AND NEW.state = 'pending')
BEGIN
    INSERT INTO unstuck_tallies
    SELECT NEW.kind, NEW.state, iif(troubled, coalesce(NEW.place, ''), ''), iif(troubled, coalesce(NEW.cause, ''), ''), NEW.change
    FROM (SELECT CASE NEW.kind
        WHEN 'message' THEN NEW.state IN ('stuck', 'retrying', 'unrouted')
        WHEN 'run' THEN NEW.state IN ('failed', 'interrupted', 'missed', 'retrying')
        WHEN 'order' THEN NEW.state IN ('stuck', 'undo_stuck') OR NEW.state IN ('open', 'compensating') AND NEW.cause IS NOT NULL
        WHEN 'finding' THEN NEW.state = 'open'
    END AS troubled) WHERE true
    ON CONFLICT (kind, state, place, cause) DO UPDATE SET count = count + excluded.count;
END;
CREATE TRIGGER unstuck_deliveries_added AFTER INSERT ON unstuck_deliveries WHEN NEW.state <> 'pending'
BEGIN INSERT INTO unstuck_changes VALUES ('message', NEW.state, NEW.destination, NEW.cause, 1); END;
CREATE TRIGGER unstuck_deliveries_removed AFTER DELETE ON unstuck_deliveries WHEN OLD.state <> 'pending'
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.destination, OLD.cause, -1); END;
CREATE TRIGGER unstuck_deliveries_changed AFTER UPDATE ON unstuck_deliveries WHEN OLD.state <> NEW.state OR OLD.cause IS NOT NEW.cause
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.destination, OLD.cause, -1), ('message', NEW.state, NEW.destination, NEW.cause, 1); END;
CREATE TRIGGER unstuck_unrouted_added AFTER INSERT ON unstuck_unrouted
BEGIN INSERT INTO unstuck_changes VALUES ('message', NEW.state, NEW.topic, NULL, 1); END;
CREATE TRIGGER unstuck_unrouted_removed AFTER DELETE ON unstuck_unrouted
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.topic, NULL, -1); END;
CREATE TRIGGER unstuck_unrouted_changed AFTER UPDATE ON unstuck_unrouted WHEN OLD.state <> NEW.state
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.topic, NULL, -1), ('message', NEW.state, NEW.topic, NULL, 1); END;
CREATE TRIGGER unstuck_runs_added AFTER INSERT ON unstuck_runs
BEGIN INSERT INTO unstuck_changes VALUES ('run', NEW.state, NEW.activity, NEW.cause, 1); END;
CREATE TRIGGER unstuck_runs_removed AFTER DELETE ON unstuck_runs
BEGIN INSERT INTO unstuck_changes VALUES ('run', OLD.state, OLD.activity, OLD.cause, -1); END;
CREATE TRIGGER unstuck_runs_changed AFTER UPDATE ON unstuck_runs WHEN OLD.state <> NEW.state OR OLD.cause IS NOT NEW.cause OR OLD.activity <> NEW.activity
BEGIN INSERT INTO unstuck_changes VALUES ('run', OLD.state, OLD.activity, OLD.cause, -1), ('run', NEW.state, NEW.activity, NEW.cause, 1); END;
CREATE TRIGGER unstuck_orders_added AFTER INSERT ON unstuck_orders
BEGIN INSERT INTO unstuck_changes VALUES ('order', NEW.state, NEW.source, NEW.cause, 1); END;
CREATE TRIGGER unstuck_orders_removed AFTER DELETE ON unstuck_orders
BEGIN INSERT INTO unstuck_changes VALUES ('order', OLD.state, OLD.source, OLD.cause, -1); END;
CREATE TRIGGER unstuck_orders_changed AFTER UPDATE ON unstuck_orders WHEN OLD.state <> NEW.state OR OLD.cause IS NOT NEW.cause
BEGIN INSERT INTO unstuck_changes VALUES ('order', OLD.state, OLD.source, OLD.cause, -1), ('order', NEW.state, NEW.source, NEW.cause, 1); END;
CREATE TRIGGER unstuck_payments_added AFTER INSERT ON unstuck_payments
BEGIN INSERT INTO unstuck_changes VALUES ('payment', NEW.state, NULL, NULL, 1); END;
CREATE TRIGGER unstuck_payments_removed AFTER DELETE ON unstuck_payments
BEGIN INSERT INTO unstuck_changes VALUES ('payment', OLD.state, NULL, NULL, -1); END;
CREATE TRIGGER unstuck_payments_changed AFTER UPDATE ON unstuck_payments WHEN OLD.state <> NEW.state
BEGIN INSERT INTO unstuck_changes VALUES ('payment', OLD.state, NULL, NULL, -1), ('payment', NEW.state, NULL, NULL, 1); END;
CREATE TRIGGER unstuck_findings_added AFTER INSERT ON unstuck_findings
BEGIN INSERT INTO unstuck_changes VALUES ('finding', NEW.state, NULL, replace(NEW.kind, '_', ' '), 1); END;
CREATE TRIGGER unstuck_findings_removed AFTER DELETE ON unstuck_findings
BEGIN INSERT INTO unstuck_changes VALUES ('finding', OLD.state, NULL, replace(OLD.kind, '_', ' '), -1); END;
CREATE TRIGGER unstuck_findings_changed AFTER UPDATE ON unstuck_findings WHEN OLD.state <> NEW.state
BEGIN INSERT INTO unstuck_changes VALUES ('finding', OLD.state, NULL, replace(OLD.kind, '_', ' '), -1), ('finding', NEW.state, NULL, replace(NEW.kind, '_', ' '), 1); END;
CREATE TRIGGER unstuck_orders_colliding BEFORE INSERT ON unstuck_orders
WHEN EXISTS (SELECT 1 FROM unstuck_orders WHERE id = NEW.id)
BEGIN
    DELETE FROM unstuck_order_in_the_way;
    INSERT INTO unstuck_order_in_the_way SELECT id, state, source, cause FROM unstuck_orders WHERE id = NEW.id;
END;
CREATE TRIGGER unstuck_orders_replaced AFTER INSERT ON unstuck_orders WHEN NEW.id IN (SELECT id FROM unstuck_order_in_the_way)
BEGIN
    INSERT INTO unstuck_changes SELECT 'order', state, source, cause, -1 FROM unstuck_order_in_the_way;
    DELETE FROM unstuck_order_in_the_way;
END;
CREATE TRIGGER unstuck_orders_out_of_the_way AFTER DELETE ON unstuck_orders
BEGIN DELETE FROM unstuck_order_in_the_way WHERE id = OLD.id; END;
CREATE INDEX unstuck_commands_age ON unstuck_commands (at);
CREATE INDEX unstuck_commands_whole ON unstuck_commands (at) WHERE part_of IS NULL;
CREATE INDEX unstuck_approvals_state ON unstuck_approvals (state, command_id);
CREATE INDEX unstuck_idempotency_age ON unstuck_idempotency (at);
CREATE INDEX unstuck_orders_personal ON unstuck_orders (created_at) WHERE customer_email IS NOT NULL;
CREATE INDEX unstuck_payments_personal ON unstuck_payments (created_at)
WHERE coalesce(email, name, customer_id, fingerprint, last4, wallet_last4) IS NOT NULL;
COMMIT;
