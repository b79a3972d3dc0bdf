"""The values of the `reason` column: why a verdict stops where it does."""

# No estimate
NO_HISTORY = "no full history"
UNEVEN = "the lags would span a pause or a change of interval"
NOT_TAKEN = "a frame within the lags was not taken"
NORMALISED = "it ends a normalised baseline, so the earlier frames give its values"
FEW_CELLS = "too few cells"
FEW_TO_TEST = "too few cells to test, once fields and levels are allowed for"

# Predicts, and no more
SHARED = "a signal that both reporters share could explain it"
DELAY = "the delay between the channels could explain it"
TWO_READINGS = {
    1: "the source may raise the target, or the target lower the source, or both (feedback)",
    -1: "the source may lower the target, or the target raise the source, or both (feedback)",
}
FOLLOWS = "the target comes first"
OUTSIDE = "outside the periods that were chosen"

# Predicts or precedes, and no more
GATE = "picking cells by their response could explain it: it does not hold without that gate"
STEP = "the errors of the outlines, which enter the speed too, could explain it"

# Precedes, and no more
RESPONSE = "cells that respond more in both reporters could explain it"
TOO_SMALL = "the effect is too small to tell from what is left of the cells' own responses"
NOT_TESTED = "it was saved before each cell's own response was allowed for"
