"""The tables, and the test data that each start restores."""

from django.db import connection, models
from settings import DATABASE_FILE


class ShopModel(models.Model):
    class Meta:
        abstract = True
        app_label = "shop"
        ordering = ("id",)


class Member(ShopModel):
    """A user of one tenant. A manager has access to all orders of that tenant."""

    subject = models.TextField(unique=True)
    tenant = models.TextField()
    is_manager = models.BooleanField(default=False)


class Product(ShopModel):
    tenant = models.TextField()
    name = models.TextField()
    price_cents = models.IntegerField()


class Order(ShopModel):
    customer = models.ForeignKey(Member, models.PROTECT)
    status = models.TextField(default="paid")
    total_cents = models.IntegerField()
    address = models.TextField()
    phone = models.TextField()
    updated_at = models.DateTimeField(auto_now=True)


class Refund(ShopModel):
    order = models.ForeignKey(Order, models.PROTECT, related_name="refunds")
    amount_cents = models.PositiveIntegerField()
    idempotency_key = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)


def reset_database() -> None:
    DATABASE_FILE.unlink(missing_ok=True)
    with connection.schema_editor() as editor:
        for model in (Member, Product, Order, Refund):
            editor.create_model(model)
    customer = Member.objects.create(subject="u_42", tenant="north")
    colleague = Member.objects.create(subject="u_43", tenant="north")
    manager = Member.objects.create(subject="u_77", tenant="south", is_manager=True)
    Product.objects.create(tenant="north", name="Desk lamp", price_cents=4900)
    Product.objects.create(tenant="south", name="Office chair", price_cents=21900)
    for order_id, member, total_cents, address, phone in [
        (1001, customer, 4900, "12 Mill Street, Zürich", "+41 44 555 0142"),
        (1002, customer, 9800, "3 Lake Street, Zürich", "+41 44 555 0142"),
        (1003, colleague, 4900, "8 Bridge Street, Bern", "+41 31 555 0143"),
        (1004, manager, 21900, "40 Harbour Street, Lagos", "+234 1 555 0177"),
    ]:
        Order.objects.create(
            id=order_id, customer=member, total_cents=total_cents, address=address, phone=phone
        )
