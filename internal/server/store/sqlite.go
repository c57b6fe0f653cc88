package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"modernc.org/sqlite"
)

// This file keeps SQLite's one writer responsive on a busy machine. The driver compiles a statement anew for
// every call, which is most of what the job queue's polls cost. It also drops a connection whose caller's time runs
// out, and the next caller, who has waited as long, spends what time it has left on opening another.

// maxKept is above the number of fixed statements. Filters make others without end.
const maxKept = 128

// openSQLitePool returns connections that keep their compiled statements.
// If they are steady, a statement that has begun is never interrupted.
func openSQLitePool(address string, connections int, steady bool) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(address)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(keepingConnector{connector, steady})
	limitConnections(db, connections)
	return db, nil
}

type keepingConnector struct {
	driver.Connector
	steady bool
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, ok := opened.(sqliteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the SQLite driver's %T lacks a method", opened), opened.Close())
	}
	return &keepingConn{conn, c.steady, map[string]sqliteStmt{}}, nil
}

// keepingConn needs no lock, since database/sql makes one call at a time on a connection and its rows.
type keepingConn struct {
	sqliteConn
	steady bool
	idle   map[string]sqliteStmt
}

func (c *keepingConn) context(ctx context.Context) context.Context {
	if c.steady {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// take returns a statement that nothing else is using.
func (c *keepingConn) take(query string) (sqliteStmt, error) {
	if stmt := c.idle[query]; stmt != nil {
		delete(c.idle, query)
		return stmt, nil
	}
	prepared, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	stmt, ok := prepared.(sqliteStmt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the SQLite driver's %T lacks a method", prepared), prepared.Close())
	}
	return stmt, nil
}

// release keeps a statement whose use went well, and passes on the error of one whose use did not.
func (c *keepingConn) release(query string, stmt sqliteStmt, err error) error {
	if err != nil || c.idle[query] != nil {
		_ = stmt.Close() // could only repeat err
		return err
	}
	if len(c.idle) >= maxKept {
		c.forget()
	}
	c.idle[query] = stmt
	return nil
}

func (c *keepingConn) forget() {
	for _, stmt := range c.idle {
		_ = stmt.Close() // fails only after a use that failed
	}
	clear(c.idle)
}

func (c *keepingConn) Close() error {
	c.forget()
	return c.sqliteConn.Close()
}

func (c *keepingConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	return c.sqliteConn.BeginTx(c.context(ctx), opts)
}

func (c *keepingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	stmt, err := c.take(query)
	if err != nil {
		return nil, err
	}
	result, err := stmt.ExecContext(c.context(ctx), args)
	return result, c.release(query, stmt, err)
}

func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	stmt, err := c.take(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(c.context(ctx), args)
	if err != nil {
		return nil, c.release(query, stmt, err)
	}
	return keptRows{rows, c, query, stmt}, nil
}

// keptRows holds its statement until it is closed.
type keptRows struct {
	driver.Rows
	conn  *keepingConn
	query string
	stmt  sqliteStmt
}

func (r keptRows) Close() error { return r.conn.release(r.query, r.stmt, r.Rows.Close()) }
