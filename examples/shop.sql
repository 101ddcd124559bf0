-- The example shop's own tables, in the same PostgreSQL database as Unstuck's.
CREATE TABLE carts (
    id          TEXT PRIMARY KEY,
    email       TEXT NOT NULL,
    amount      INTEGER NOT NULL,
    currency    TEXT NOT NULL,
    checked_out BOOLEAN NOT NULL DEFAULT false
);

-- The receiver's: the ids that it has handled, and what it did.
CREATE TABLE received (id TEXT PRIMARY KEY);
CREATE TABLE order_history (order_id TEXT NOT NULL, event TEXT NOT NULL);

INSERT INTO carts (id, email, amount, currency) VALUES ('cart_1', 'ana@example.com', 4200, 'usd');
