// Command mersenne reads exponents p, one a line, and prints those for which
// 2^p - 1 is prime.
package main

import (
	"fmt"
	"io"
	"math/big"
	"os"
	"strconv"
	"strings"

	"github.com/oddci/oddci/internal/textfile"
)

func main() {
	if err := run(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "mersenne:", err)
		os.Exit(1)
	}
}

func run(in io.Reader, out io.Writer) error {
	text, err := io.ReadAll(textfile.NewReader(in))
	if err != nil {
		return err
	}
	for word := range strings.FieldsSeq(string(text)) {
		p, err := strconv.ParseUint(word, 10, 31)
		if err != nil {
			return fmt.Errorf("%.40q is not an exponent; give whole numbers below 2^31, one a line", word)
		}
		if isMersenneExponent(uint(p)) {
			if _, err := fmt.Fprintln(out, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// isMersenneExponent is the Lucas-Lehmer test: for an odd prime p, 2^p - 1 is
// prime when it divides term p - 2 of the series 4, 14, 194, ... of s*s - 2.
func isMersenneExponent(p uint) bool {
	if p == 2 {
		return true
	}
	if !isPrime(p) {
		return false
	}
	one, two := big.NewInt(1), big.NewInt(2)
	mersenne := new(big.Int).Lsh(one, p)
	mersenne.Sub(mersenne, one)
	s, square, high := big.NewInt(4), new(big.Int), new(big.Int)
	for range p - 2 {
		// 2^p is 1 modulo 2^p - 1, so adding the high bits to the low ones divides.
		square.Mul(s, s)
		s.Add(high.Rsh(square, p), square.And(square, mersenne))
		if s.Sub(s, two).Cmp(mersenne) >= 0 {
			s.Sub(s, mersenne)
		}
	}
	return s.Sign() == 0
}

func isPrime(n uint) bool {
	for divisor := uint(2); divisor*divisor <= n; divisor++ {
		if n%divisor == 0 {
			return false
		}
	}
	return n >= 2
}
