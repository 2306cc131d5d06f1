"""A small system with parallel calls, a loop, a shared service and two databases."""

from benchmarks.call_graphs import Call, Service, System

SHOP = System(
    {
        "web": Service(3, stages=((Call("cart"), Call("ads", 0.5)), (Call("orders"),))),
        "cart": Service(4, stages=((Call("stock", most_times=3),),)),
        "orders": Service(6, stages=((Call("stock"), Call("pay")),), has_database=True),
        "stock": Service(2, has_database=True),
        "ads": Service(8, spread=0.6),
        "pay": Service(10),
    }
)


def named(summary):
    return [(each.service, each.fault) for each in summary.slow_services]
