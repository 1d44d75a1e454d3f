"""The tools, the catalog, the authorization probe and their routes."""

import uuid
from typing import ClassVar, cast

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path
from models import Member, Order, Product, Refund
from rest_framework import serializers
from rest_framework.decorators import action, api_view, permission_classes
from rest_framework.generics import ListAPIView
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ReadOnlyModelViewSet
from settings import DIRECTORY


class ProductSerializer(serializers.ModelSerializer[Product]):
    class Meta:
        model = Product
        fields = ("id", "name", "price_cents")


class RefundSerializer(serializers.ModelSerializer[Refund]):
    class Meta:
        model = Refund
        fields = ("id", "amount_cents", "created_at")
        extra_kwargs: ClassVar = {"amount_cents": {"min_value": 1}}


class OrderSerializer(serializers.ModelSerializer[Order]):
    refunds = RefundSerializer(many=True)

    class Meta:
        model = Order
        fields = ("id", "status", "total_cents", "address", "phone", "refunds", "updated_at")


class SearchSerializer(serializers.Serializer[None]):
    text = serializers.CharField(allow_blank=True)


def get_member(request: Request) -> Member:
    return cast(Member, request.auth)


class ProductList(ListAPIView[Product]):
    serializer_class = ProductSerializer

    def get_queryset(self) -> QuerySet[Product]:
        return Product.objects.filter(tenant=get_member(self.request).tenant)


class OrderViewSet(ReadOnlyModelViewSet[Order]):
    serializer_class = OrderSerializer

    def get_queryset(self) -> QuerySet[Order]:
        member = get_member(self.request)
        orders = Order.objects.filter(customer__tenant=member.tenant)
        if status := self.request.query_params.get("status"):
            orders = orders.filter(status=status)
        return orders if member.is_manager else orders.filter(customer=member)

    @action(["POST"], detail=False, url_path="search")
    def search_orders(self, request: Request) -> Response:
        query = SearchSerializer(data=request.data)
        query.is_valid(raise_exception=True)
        orders = self.get_queryset().filter(address__icontains=query.validated_data["text"])
        return Response(OrderSerializer(orders, many=True).data)

    @action(["POST"], detail=True, url_path="cancel")
    def cancel_order(self, request: Request, pk: str) -> Response:
        order = self.get_object()
        order.status = "cancelled"
        order.save()
        return Response(OrderSerializer(order).data)

    @action(["POST"], detail=True, url_path="refunds")
    def create_refund(self, request: Request, pk: str) -> Response:
        refund = RefundSerializer(data=request.data)
        refund.is_valid(raise_exception=True)
        key = request.headers.get("X-Bailing-Idempotency-Key") or uuid.uuid4().hex
        order = self.get_object()
        with transaction.atomic():
            stored = Refund.objects.filter(order=order, idempotency_key=key).first()
            result = stored or refund.save(order=order, idempotency_key=key)
        return Response(RefundSerializer(result).data, status=201)


@api_view(["GET"])
@permission_classes([AllowAny])
def get_catalog(request: Request) -> HttpResponse:
    headers = {"Content-Type": "application/yaml", "Cache-Control": "private, no-store"}
    return HttpResponse((DIRECTORY / "catalog.yaml").read_bytes(), headers=headers)


@api_view(["POST"])
@permission_classes([AllowAny])
def probe_authorization(request: Request) -> Response:
    return Response({"authorized": isinstance(request.auth, Member)})


router = SimpleRouter()
router.register("orders", OrderViewSet, basename="order")
urlpatterns = [
    path(".well-known/bailing/tools.json", get_catalog),
    path("bailing/authz-probe", probe_authorization),
    path("products/", ProductList.as_view()),
    *router.urls,
]
