//go:build !linux

package extract

import "os"

func allocate(*os.File, int) {}
