//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// In machine code and GPU code, whether a literal or a match comes next is a
// coin toss, and a decoder that branches on it spends most of its time on
// mispredictions. So the main loop does the work for both and picks with
// conditional moves. Each STEP makes two dependent look-ups and yields a match,
// two literals, or a literal that has no second. The few symbols that do not fit
// this mould go through the general path, one at a time.
//
// Memory safety rests on four facts:
//   - Table indexes are masked, and the tables come from valid codes, so a
//     distance is at most historySize and a length at most maxMatch.
//   - Between two checks of posLimit, under bulkInputMargin bytes are read.
//   - Between two checks of outLimit, at most a short match and a long one are
//     written, and a copy overshoots by less than windowSlack.
//   - The general path checks each distance, and the main loop runs only once
//     the window holds historySize bytes of the member.

#define TABLES DI
#define POS    SI  // the address of the next input byte times 8, plus the bit
#define OUT    R8  // the address of the next output byte
#define BITS   R9  // the input at POS: enough for two look-ups
#define ROOT   R10 // litLenBits
#define THREE  R11
#define SINK   R12 // where a STEP that found a literal sends its copy
#define LENGTH BX
#define DIST   R13

#define posLimit  0(SP)
#define outLimit  8(SP)
#define history   16(SP) // the address of the member's first byte in the window
#define safeFrom  24(SP) // from this OUT on, any distance is in range
#define sinkDist  32(SP)
#define literals  40(SP) // the litLen table, offset to line up with the dist table's fields
#define sinkSpace 48(SP) // holds two aligned vectors

#define LITLEN(byte, index) (tables_litLen+byte)(TABLES)(index*4)

// PEEK loads at least 57 bits from POS. It clobbers CX.
#define PEEK(to) \
	SHRXQ THREE, POS, to; \
	BZHIQ THREE, POS, CX; \
	SHRXQ CX, (to), to

// STEP leaves for general with nothing consumed, or for unread with the R15 bits
// of a length consumed. A distance of 0, invalid or in a subtable, counts as an overlap.
#define STEP \
	/* A literal or a length. */                   \
	BZHIL   ROOT, BITS, AX;                        \
	MOVBLZX LITLEN(0, AX), R15;                    \
	MOVBLZX LITLEN(const_nextIndexByte, AX), R14;  \
	MOVBLZX LITLEN(const_valueByte, AX), LENGTH;   \
	TESTB   R15, R15;                              \
	JMI     general;                               \
	SHRXQ   R15, BITS, BITS;                       \
	/* A second literal or a distance: AX is its bits, CX and BP the rest of its entry. */ \
	LEAQ    tables_dist(TABLES), BP;               \
	CMPL    R14, $const_distBits;                  \
	CMOVQNE literals, BP;                          \
	BZHIL   R14, BITS, BITS;                       \
	MOVBLZX (BP)(BITS*4), AX;                      \
	PEEK(DX);                                      \
	SHRXQ   R15, DX, DX;                           \
	ADDQ    R15, POS;                              \
	MOVBLZX const_codeBitsByte(BP)(BITS*4), CX;    \
	MOVWLZX const_baseByte(BP)(BITS*4), BP;        \
	SHRXQ   AX, DX, BITS;                          \
	/* If it is a match, this is its distance. */  \
	BZHIL   AX, DX, DIST;                          \
	SHRXL   CX, DIST, DIST;                        \
	ADDL    BP, DIST;                              \
	/* If not, store both literals and count them: litLenBits is odd, distBits even. */ \
	MOVB    LENGTH, (OUT);                         \
	MOVB    CX, 1(OUT);                            \
	ANDL    $1, BP;                                \
	INCL    BP;                                    \
	/* Copy over those two bytes, or else into the sink. */ \
	MOVQ    OUT, CX;                               \
	CMPL    R14, $const_distBits;                  \
	CMOVLNE BP, LENGTH;                            \
	CMOVLNE sinkDist, DIST;                        \
	CMOVQNE SINK, CX;                              \
	CMPL    DIST, LENGTH;                          \
	JCS     unread;                                \
	ADDQ    AX, POS;                               \
	NEGQ    DIST;                                  \
	VMOVDQU (CX)(DIST*1), Y0;                      \
	VMOVDQU Y0, (CX);                              \
	ADDQ    LENGTH, OUT

// func decodeBulkAVX2(d *decoder, lengths *[32]valueRange, patterns *[maxShortMatch]repeatPattern)
TEXT ·decodeBulkAVX2(SB), NOSPLIT, $144-24
	MOVQ d+0(FP), AX
	MOVQ decoder_tables(AX), TABLES
	MOVL $const_litLenBits, ROOT
	MOVL $3, THREE

	LEAQ (decoder_in+input_buf)(AX), CX
	MOVQ (decoder_in+input_bitPos)(AX), POS
	LEAQ (POS)(CX*8), POS
	ADDQ (decoder_in+input_end)(AX), CX
	SUBQ $const_bulkInputMargin, CX
	SHLQ $3, CX
	MOVQ CX, posLimit

	LEAQ decoder_window(AX), CX
	MOVQ decoder_written(AX), OUT
	ADDQ CX, OUT
	LEAQ const_windowLimit(CX), DX
	MOVQ DX, outLimit
	ADDQ decoder_historyStart(AX), CX
	MOVQ CX, history
	ADDQ $const_historySize, CX
	MOVQ CX, safeFrom

	LEAQ (tables_litLen+const_literalBitsByte)(TABLES), CX
	MOVQ CX, literals
	MOVQ $32, sinkDist
	LEAQ sinkSpace, SINK
	ADDQ $63, SINK
	ANDQ $-32, SINK

resume:
	CMPQ POS, posLimit
	JHI  done
	CMPQ OUT, outLimit
	JHI  done
	CMPQ OUT, safeFrom
	JCS  general
	PEEK(BITS)

	// On Skylake, a jump that touches a 32-byte boundary keeps its code out of the
	// micro-op cache. The padding puts every jump of the main loop clear of one.
	JMP     main
	PCALIGN $32
	LONG    $0xcccccccc

main:
	PREFETCHT0 128(OUT)
	STEP
	STEP
	CMPQ POS, posLimit
	JHI  done
	CMPQ OUT, outLimit
	JLS  main
	JMP  done

unread:
	SUBQ R15, POS

	// The general path counts a symbol's bits in R15, and consumes them only
	// once it is known to be good.
general:
	PEEK(BITS)
	BZHIL ROOT, BITS, AX
	MOVL  LITLEN(0, AX), AX
	TESTB $const_flagSubtable, AX
	JEQ   haveLitLen
	SHRL  $(8*const_valueByte), AX
	MOVBLZX AX, AX
	SHLL  $const_litLenSubBits, AX
	SHRXQ ROOT, BITS, CX
	ANDL  $((1<<const_litLenSubBits)-1), CX
	ADDL  CX, AX
	MOVL  tables_litLenSub(TABLES)(AX*4), AX

haveLitLen:
	MOVL    AX, R15
	ANDL    $(const_flagSubtable-1), R15
	RORXL   $(8*const_valueByte), AX, LENGTH
	MOVBLZX LENGTH, LENGTH
	TESTL   $(0xff<<(8*const_literalBitsByte)), AX
	JEQ     match
	MOVB    LENGTH, (OUT)
	INCQ    OUT
	ADDQ    R15, POS
	JMP     resume

match:
	SHRXQ   R15, BITS, BITS
	TESTB   $const_flagRare, AX
	JEQ     haveLength
	MOVQ    lengths+8(FP), AX
	MOVWLZX valueRange_extraBits(AX)(LENGTH*4), CX
	MOVWLZX valueRange_base(AX)(LENGTH*4), LENGTH
	TESTL   LENGTH, LENGTH
	JEQ     done                                   // the end of the block, or an invalid symbol
	BZHIL   CX, BITS, AX
	ADDL    AX, LENGTH
	SHRXQ   CX, BITS, BITS
	ADDL    CX, R15

haveLength:
	MOVBLZX BITS, AX
	MOVL    tables_dist(TABLES)(AX*4), AX
	TESTB   AX, AX
	JNE     haveDist
	SHRL    $(8*const_codeBitsByte), AX
	SHLL    $const_distSubBits, AX
	RORXL   $const_distBits, BITS, CX
	ANDL    $((1<<const_distSubBits)-1), CX
	ADDL    CX, AX
	MOVL    tables_distSub(TABLES)(AX*4), AX

haveDist:
	BZHIL   AX, BITS, DIST
	RORXL   $(8*const_codeBitsByte), AX, CX
	SHRXL   CX, DIST, DIST
	MOVBLZX AX, CX
	ADDL    CX, R15
	SHRL    $(8*const_baseByte), AX
	JEQ     done                            // an invalid symbol
	ADDL    AX, DIST
	MOVQ    OUT, AX
	SUBQ    DIST, AX
	CMPQ    AX, history
	JCS     done

	// Copy from AX to DX, up to the new OUT.
	ADDQ R15, POS
	MOVQ OUT, DX
	ADDQ LENGTH, OUT
	CMPL DIST, $const_maxShortMatch
	JCS  near

far:
	VMOVDQU (AX), Y0
	VMOVDQU Y0, (DX)
	VMOVDQU 32(AX), Y0
	VMOVDQU Y0, 32(DX)
	ADDQ    $64, AX
	ADDQ    $64, DX
	CMPQ    DX, OUT
	JCS     far
	JMP     resume

near:
	MOVQ    patterns+16(FP), CX
	IMUL3L  $repeatPattern__size, DIST, R14
	ADDQ    R14, CX
	MOVQ    repeatPattern_stride(CX), R14
	CMPL    DIST, $16
	JHI     wide
	VBROADCASTI128 (AX), Y0
	VPSHUFB repeatPattern_shuffle(CX), Y0, Y0
	JMP     repeat

wide:
	VMOVDQU (AX), Y0

repeat:
	VMOVDQU Y0, (DX)
	VMOVDQU Y0, (DX)(R14*1)
	LEAQ    (DX)(R14*2), DX
	CMPQ    DX, OUT
	JCS     repeat
	JMP     resume

done:
	MOVQ d+0(FP), AX
	LEAQ (decoder_in+input_buf)(AX), CX
	SHLQ $3, CX
	SUBQ CX, POS
	MOVQ POS, (decoder_in+input_bitPos)(AX)
	LEAQ decoder_window(AX), CX
	SUBQ CX, OUT
	MOVQ OUT, decoder_written(AX)
	VZEROUPPER
	RET
