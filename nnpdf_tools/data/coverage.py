"""The x and Q^2 that a data point probes, by leading-order kinematics."""

from math import exp, hypot, sqrt

_MASSES = ("m_jj", "m_ttBar", "m_ll", "M", "m_V")
_SQUARED_MASSES = ("m_ll2", "M2", "m_Z2", "m_W2", "m_V2")
_MOMENTA = ("pT", "pT_t", "pT_ttBar", "ET")
_RAPIDITIES = ("y", "eta", "abs_y", "abs_eta", "y_ttBar", "y_t", "ystar", "ymax", "ydiff")


def probed_x_and_q2(point: dict[str, float], process: str) -> list[tuple[float, float]]:
    """Return one (x, Q^2) for DIS, and one for each hadron otherwise: x = M e^(+-y) / sqrt(s).

    The list is empty if the point lacks the variables for that.
    """
    if "x" in point and "Q2" in point:
        return [(point["x"], point["Q2"])]

    def first(names: tuple[str, ...]) -> float:
        return next((point[name] for name in names if name in point), 0.0)

    top = sqrt(point.get("m_t2", 0)) * (2 if process == "TOP" else 1)
    mass, momentum = first(_MASSES) or sqrt(first(_SQUARED_MASSES)) or top, first(_MOMENTA)
    if not point.get("sqrts") or not (scale := hypot(mass, momentum)):
        return []
    x, y = (scale + momentum) / point["sqrts"], first(_RAPIDITIES)
    return [(min(x * exp(sign * y), 1.0), scale**2) for sign in (1, -1)]
