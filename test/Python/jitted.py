"""Jitted functions that several tests use."""

from tirx import T, Tx

BK = 64


def linear(X, W, Bias=None, scale=1.0, relu: T.constexpr = False):
    (M, K), N = X.shape, W.shape[0]
    assert W.shape[1] == K
    BM, BN = T.choice((128, 256), (128, 128), (16, 128))
    Y = T.empty((M, N), X.dtype)
    for m, n in T.tiles(T.ceildiv(M, BM), T.ceildiv(N, BN)):
        acc = T.tile((BM, BN), "float32", fill=0)
        for k in T.pipelined(T.ceildiv(K, BK)):
            x = Tx.load(X, (m * BM, k * BK), (BM, BK))
            w = Tx.load(W, (n * BN, k * BK), (BN, BK))
            Tx.matmul(acc, x, w)
        y = acc * scale
        if Bias is not None:
            y = y + Tx.load(Bias[n * BN : n * BN + BN])
        Tx.store(Y, (m * BM, n * BN), T.maximum(y, 0) if relu else y)
    return Y


def mapped(X, function: T.constexpr):
    Y = T.empty(X.shape, X.dtype)
    for m, n in T.tiles(T.ceildiv(X.shape[0], 8), T.ceildiv(X.shape[1], 32)):
        Tx.store(Y, (m * 8, n * 32), function(Tx.load(X, (m * 8, n * 32), (8, 32))))
    return Y


def accumulate(Total, X, factor=1.0):
    assert Total.shape == X.shape
    for m, n in T.tiles(T.ceildiv(X.shape[0], 8), T.ceildiv(X.shape[1], 32)):
        start = (m * 8, n * 32)
        Tx.store(Total, start, Tx.load(Total, start, (8, 32)) + Tx.load(X, start, (8, 32)) * factor)
    return Total


def normalize(X):
    """The row must be static, as it is the extent of a tile."""
    rows, columns = X.shape
    Y, Norms = T.empty(X.shape, X.dtype), T.empty((rows, 1), "float32")
    for row in T.tiles(rows):
        x = Tx.load(X, (row, 0), (1, columns))
        norm = T.sqrt((x * x).sum(axis=1))
        Tx.store(Y, (row, 0), x / norm)
        Tx.store(Norms, (row, 0), norm)
    return Y, Norms


def normalize_backward(dY, dNorms, Y, Norms):
    rows, columns = Y.shape
    dX = T.empty(Y.shape, Y.dtype)
    for row in T.tiles(rows):
        dy, y = Tx.load(dY, (row, 0), (1, columns)), Tx.load(Y, (row, 0), (1, columns))
        across = dy - y * (dy * y).sum(axis=1)
        Tx.store(dX, (row, 0), across / Norms[row, 0] + y * dNorms[row, 0])
    return dX


def head(X, count):
    Y = T.empty((count * 2,), X.dtype)
    for i in T.tiles(T.ceildiv(count * 2, 32)):
        Tx.store(Y[i * 32 : i * 32 + 32], Tx.load(X[i * 32 : i * 32 + 32]))
    return Y
