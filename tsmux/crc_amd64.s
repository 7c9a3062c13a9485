//go:build !purego

#include "textflag.h"

// Each of the 16 nibbles with its bits reversed, and then a mask of low nibbles.
DATA nibbles<>+0(SB)/8, $0x0E060A020C040800
DATA nibbles<>+8(SB)/8, $0x0F070B030D050901
DATA nibbles<>+16(SB)/8, $0x0F0F0F0F0F0F0F0F
GLOBL nibbles<>(SB), RODATA|NOPTR, $24

// func reflectAVX2(dst, src *byte, n int)
// n is a multiple of 32, and not 0. Each nibble is looked up, and the two change places.
TEXT ·reflectAVX2(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	VBROADCASTI128 nibbles<>+0(SB), Y0
	VPSLLW $4, Y0, Y1
	VPBROADCASTQ nibbles<>+16(SB), Y2
	XORQ AX, AX

next:
	VMOVDQU (SI)(AX*1), Y3
	VPSRLW $4, Y3, Y4
	VPAND Y2, Y3, Y3
	VPAND Y2, Y4, Y4
	VPSHUFB Y3, Y1, Y3
	VPSHUFB Y4, Y0, Y4
	VPOR Y3, Y4, Y3
	VMOVDQU Y3, (DI)(AX*1)
	ADDQ $32, AX
	CMPQ AX, CX
	JB next

	VZEROUPPER
	RET
