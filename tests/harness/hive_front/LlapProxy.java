package org.apache.hadoop.hive.llap.io.api;

/** Hive's engine refers to this, and Spark's package leaves it out. */
public class LlapProxy {
    public static boolean isDaemon() {
        return false;
    }
}
