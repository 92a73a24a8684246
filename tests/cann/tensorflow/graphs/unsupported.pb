
6
PlaceholderPlaceholder*
dtype0*
shape:
"
ReluReluPlaceholder*
T0

SqrtSqrtRelu*
T0"ª