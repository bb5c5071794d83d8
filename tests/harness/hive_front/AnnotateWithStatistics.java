package org.apache.hadoop.hive.ql.optimizer.stats.annotation;

import org.apache.hadoop.hive.ql.optimizer.Transform;
import org.apache.hadoop.hive.ql.parse.ParseContext;

/** Hive's own estimates sizes for EXPLAIN, with methods that Spark's copy of a library lacks. */
public class AnnotateWithStatistics extends Transform {
    @Override
    public ParseContext transform(ParseContext context) {
        return context;
    }
}
