// Package vendors lists the makers of GPUs that imgcheck knows.
package vendors

import (
	"github.com/imgcheck/imgcheck/internal/gpu"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
)

// All is the list.
var All = gpu.Vendors{nvidia.Vendor{}}
