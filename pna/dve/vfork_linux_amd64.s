#include "textflag.h"

#define SYS_VFORK 58

// func vfork() (result int)
TEXT ·vfork(SB), NOSPLIT|NOFRAME, $0-8
	// The child runs first and reuses the stack, so the return address waits in a register.
	POPQ  DX
	MOVL  $SYS_VFORK, AX
	SYSCALL
	PUSHQ DX
	MOVQ  AX, result+0(FP)
	RET
