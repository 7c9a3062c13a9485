// Package diskusage asks a file system how full it is.
package diskusage
