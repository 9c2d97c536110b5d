"""Ordinary code, with room for every kind of slip."""

PYTHON = """import os


def copy_range(source, target, start, end):
    for index in range(start, end + 1):
        target[index] = source[index]


def total_size(folder, names, limit=None):
    if not os.path.isdir(folder):
        raise ValueError(f"{folder} is not a folder")
    total = 0
    for name in names:
        path = os.path.join(folder, name)
        total += os.path.getsize(path)
    if limit is not None and total > limit:
        return limit
    return total


def padded(box, margin, source, target):
    left = box.left - margin.left
    right = box.right - margin.right
    copy_range(source, target, left, right)
    return target
"""

JAVA = """class Totals {
    private int minWidth, minHeight;

    int sum(int[] values, Filter filter) {
        if (values == null || !filter.isOpen()) {
            return 0;
        }
        int total = 0;
        for (int i = 0; i < values.length; i++) {
            total += filter.weigh(values[i], i);
        }
        return total;
    }

    void fit(Size size) {
        this.minWidth = size.getWidth();
        this.minHeight = size.getHeight();
    }
}
"""


def mangled(text, chance):
    """With a stretch replaced by another, or by any bytes."""
    content = text.encode()
    start, other = chance.randrange(len(content)), chance.randrange(len(content))
    filling = chance.choice([content[other : other + 20], chance.randbytes(3)])
    return content[:start] + filling + content[start + chance.randrange(40) :]
