import java.io.FileReader;
import weka.classifiers.Evaluation;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Prints J48's best time of five on a training file, its leaves, and its accuracy on a test file. */
public class TimeJ48 {
    static Instances read(String path) throws Exception {
        Instances rows = new Instances(new FileReader(path));
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }

    public static void main(String[] paths) throws Exception {
        Instances train = read(paths[0]), test = read(paths[1]);
        J48 tree = new J48();
        long best = Long.MAX_VALUE;
        for (int run = 0; run < 5; run++) {
            long start = System.nanoTime();
            tree.buildClassifier(train);
            best = Math.min(best, System.nanoTime() - start);
        }
        Evaluation evaluation = new Evaluation(train);
        evaluation.evaluateModel(tree, test);
        System.out.println(best / 1e9 + " " + tree.measureNumLeaves() + " " + evaluation.pctCorrect() / 100);
    }
}
