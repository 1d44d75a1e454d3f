-- Restores the test data.
DROP TABLE IF EXISTS members;
DROP TABLE IF EXISTS orders;
DROP TABLE IF EXISTS refunds;

CREATE TABLE members (subject TEXT PRIMARY KEY, tenant TEXT, is_manager INTEGER);
CREATE TABLE orders (
    order_no TEXT PRIMARY KEY, tenant TEXT, customer TEXT, status TEXT,
    total_cents INTEGER, refunded_cents INTEGER, address TEXT, phone TEXT
);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_no TEXT, amount_cents INTEGER, idempotency_key TEXT);

INSERT INTO members VALUES ('u_42', 'north', 0), ('u_43', 'north', 0), ('u_77', 'south', 1);
INSERT INTO orders VALUES
    ('SO-1001', 'north', 'u_42', 'paid', 4900, 0, '北京市朝阳区建国路 12 号', '13800000142'),
    ('SO-1002', 'north', 'u_42', 'paid', 9800, 0, '北京市海淀区学院路 3 号', '13800000142'),
    ('SO-1003', 'north', 'u_43', 'paid', 4900, 0, '天津市和平区南京路 8 号', '13800000143'),
    ('SO-1004', 'south', 'u_77', 'paid', 21900, 0, '深圳市南山区科苑路 40 号', '13800000177');
