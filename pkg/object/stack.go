package object

import (
	"crypto/sha256"
	"encoding/hex"
)

// StackNamespace is the namespace in which Rio keeps a stack of a space:
// the stack's name and the first 8 hex digits of the SHA-256 of SPACE:STACK.
func StackNamespace(space, stack string) string {
	sum := sha256.Sum256([]byte(space + ":" + stack))
	return stack + "-" + hex.EncodeToString(sum[:4])
}
