package nvidia

import (
	"fmt"
	"strconv"
)

// An SM is a compute capability without its dot: 75 for 7.5, 120 for 12.0.
type SM int

// String returns the name that nvcc uses, such as "sm_75".
func (sm SM) String() string { return "sm_" + strconv.Itoa(int(sm)) }

// Major returns 7 for sm_75.
func (sm SM) Major() int { return int(sm) / 10 }

// Minor returns 5 for sm_75.
func (sm SM) Minor() int { return int(sm) % 10 }

// Capability returns the dotted spelling, such as "7.5".
func (sm SM) Capability() string { return fmt.Sprintf("%d.%d", sm.Major(), sm.Minor()) }
