import pytest

from skills.tools.review import review_changes
from tests.review.scripted import CLEAN

CART = """\
class Cart:
    def __init__(self):
        self.items = []

    def total(self, discount):
        result = 0
        count = len(self.items)
        prices = [item.price for item in self.items]
        assert discount >= 0
        for index in range(count):
            result += prices[index]
        return result - discount

    def clear(self, user):
        if not user.is_admin:
            raise PermissionError(user)
        self.items = []
"""
FAULTY_CART = CART.replace("range(count)", "range(count + 1)").replace(
    "        if not user.is_admin:\n            raise PermissionError(user)\n", ""
)


@pytest.fixture
def cart(repo):
    """A branch that adds an off-by-one at line 10 and removes the check at lines 15 and 16."""
    repo.commit({"shop/cart.py": CART})
    repo.branch("work")
    repo.commit({"shop/cart.py": FAULTY_CART})
    return repo


@pytest.fixture
def review(model, ctx):
    """The whole result, from a model that finds nothing unless the test scripts it."""
    model.otherwise = CLEAN
    return lambda *args, **arguments: review_changes(ctx, *args, **arguments)
