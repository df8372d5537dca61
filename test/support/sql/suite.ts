import { describe } from 'vitest';
import { sqlConformance } from './conformance.ts';
import { cursorScenarios } from './cursor-scenarios.ts';
import type { TestDatabase } from './databases.ts';
import { exactlyOnceScenarios } from './exactly-once.ts';
import { farKeyScenarios } from './far-key-scenarios.ts';
import { lateScenarios } from './late-scenarios.ts';
import { pollingOutages, serverOutages } from './outages.ts';
import { pollingProperties } from './polling-properties.ts';
import { tableScenarios } from './table-scenarios.ts';
import { windowScenarios } from './window-scenarios.ts';

/** All that is asked of every driver alike. */
export function sqlSuite(db: TestDatabase) {
  describe('conformance', () => sqlConformance(db));
  describe('sql_table', () => tableScenarios(db));
  describe('exactly once', () => exactlyOnceScenarios(db));
  cursorScenarios(db);
  farKeyScenarios(db);
  windowScenarios(db);
  lateScenarios(db);
  describe('properties', () => pollingProperties(db, 8));
  describe('outages', () => {
    pollingOutages(db);
    if (db.driver !== 'sqlite') serverOutages(db);
  });
}
