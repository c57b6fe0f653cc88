package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"testing"

	"modernc.org/sqlite"
)

func TestTheWriterOutlivesACallerWhoGivesUp(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	name := fmt.Sprintf("give_up_%p", ctx)
	sqlite.MustRegisterScalarFunction(name, 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		giveUp()
		return int64(1), nil
	})
	s := must(OpenSQLite(t.Context(), t.TempDir()))
	defer s.Close()
	must(s.writer.Exec(`CREATE TEMP TABLE ends_with_the_connection (n)`))
	_, err := s.writer.ExecContext(ctx, `INSERT INTO ends_with_the_connection
		WITH RECURSIVE numbers (n) AS (SELECT `+name+`() UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000) SELECT max(n) FROM numbers`)
	if err != nil {
		t.Error(err)
	}
	must(s.writer.Exec(`DELETE FROM ends_with_the_connection`))
}

func TestKeptStatements(t *testing.T) {
	ctx := t.Context()
	db := must(openSQLitePool(":memory:", 1, true))
	defer db.Close()
	conn := must(db.Conn(ctx))
	defer conn.Close()
	kept := func() (idle map[string]sqliteStmt) {
		_ = conn.Raw(func(c any) error { idle = c.(*keepingConn).idle; return nil })
		return idle
	}

	const query = `SELECT value FROM json_each($1)`
	must(collect(ctx, conn, itself[int], query, "[0]"))
	compiled := kept()[query]
	if _, err := collect(ctx, conn, itself[int], query, "[1]"); err != nil || compiled == nil || kept()[query] != compiled {
		t.Errorf("the statement was not kept: %v", err)
	}

	// The same text again while its rows are open, and after it has failed.
	outer := must(conn.QueryContext(ctx, query, "[1, 2, 3]"))
	defer outer.Close()
	sum := 0
	for n := 0; outer.Next(); {
		if err := outer.Scan(&n); err != nil {
			t.Fatal(err)
		}
		if _, err := first(ctx, conn, itself[int], query, "not JSON"); err == nil {
			t.Error("no error for bad JSON")
		}
		sum += n * *must(first(ctx, conn, itself[int], query, "[10]"))
	}
	if sum != 60 || outer.Err() != nil {
		t.Errorf("the sum is %d: %v", sum, outer.Err())
	}

	for i := range 2 * maxKept {
		must(conn.ExecContext(ctx, fmt.Sprint("SELECT ", i)))
	}
	if n := len(kept()); n > maxKept {
		t.Errorf("%d statements are kept", n)
	}
}
