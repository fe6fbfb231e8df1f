#include "models/velocity/pacing.h"

#include <string.h>

// Intervals that differ by less than this factor say nothing that noise could not.
static const double UNEVEN = 1.2;
// A step that goes this much further than the one before makes up for lost frames.
static const double CATCHING_UP = 1.5;
// Frames that are stamped as they arrive may be this close, in seconds. A screen's never are.
static const double BURST_SPACING = 0.015;
static const double LONGEST_BURST = 1, EXACT = 1e-9;

static void push(kg_pacing *pacing, kg_paced_step step) {
    memmove(pacing->steps + 1, pacing->steps, sizeof pacing->steps - sizeof step);
    pacing->steps[0] = step;
    int most = kg_min(pacing->count + 1, KG_PACING_FRAMES), frames = step.frames;
    for (pacing->count = 1; pacing->count < most; pacing->count++)
        if ((frames += pacing->steps[pacing->count].frames) > KG_PACING_FRAMES)
            break;
}

// ---- Rounded stamps ----

// How many of the latest steps could be one interval, rounded to `grain`.
static int count_rounded(const kg_pacing *pacing, double grain, double *sum) {
    int count = 0;
    for (*sum = 0; count < pacing->count && grain < 0.99 * pacing->nominal; count++) {
        double stamped = pacing->steps[count].stamped;
        if (fabs(remainder(stamped, grain)) > EXACT ||
            fabs(stamped - pacing->steps[0].stamped) > grain + EXACT)
            break;
        *sum += stamped;
    }
    return count;
}

// Matroska and FLV count in milliseconds, and QuickTime in 600ths of a second.
static double without_rounding(const kg_pacing *pacing) {
    const double grains[] = {1e-3, 1.0 / 600};
    double stamped = pacing->steps[0].stamped, seconds = stamped, nominal = pacing->nominal;
    for (int i = 0, longest = 0; i < KG_COUNT(grains); i++) {
        double sum, grain = grains[i] - EXACT;
        int count = count_rounded(pacing, grains[i], &sum);
        if (count <= longest)
            continue;
        longest = count;
        double stated = nominal * (fabs(stamped - nominal) < grain ? 1 : round(stamped / nominal));
        seconds = fabs(sum - count * stated) < grain ? stated : sum / count;
    }
    return seconds;
}

// ---- Uneven stamps ----

// Above 0 if the distances stayed the same as the stamps varied, and below if they varied alike.
static double evidence_of_evenness(const kg_paced_step *steps, int count) {
    double evidence = 0;
    for (int i = 1; i < count; i++) {
        double stamps = log(steps[i - 1].seconds / steps[i].seconds);
        if (fabs(stamps) < log(UNEVEN) || !steps[i - 1].distance || !steps[i].distance)
            continue;
        double distances = log((double)steps[i - 1].distance / steps[i].distance);
        // Below a pixel or so, noise makes all distances alike.
        double length = fmin(fminf(steps[i - 1].distance, steps[i].distance), 3);
        evidence += length * length * (fabs(distances - stamps) - fabs(distances));
    }
    return evidence;
}

// The steps since the latest pause. Repeats go unseen while nothing moves, so that ends a stretch
// of held pictures too.
static int count_stretch(const kg_pacing *pacing) {
    const kg_paced_step *steps = pacing->steps;
    double longest = fmax(LONGEST_BURST + EXACT, 8 * pacing->nominal);
    bool is_held = false;
    for (int i = 0; i < pacing->count; i++)
        is_held |= steps[i].frames > steps[i].pictures;
    int count = 0;
    while (count < pacing->count && steps[count].seconds <= longest &&
           (!is_held || steps[count].distance))
        count++;
    // So the hold before the first movement is not known either.
    return count - (is_held && count && count < pacing->count && !steps[count].distance);
}

// Uneven stamps come in cycles, each of which ends with a long step.
typedef struct {
    double shortest, longest, mean; // Of the steps.
    double least_long;              // The shortest of the long steps.
    int count;                      // Of long steps.
    int latest, earliest;           // Their places.
    bool is_held;
} cycles;

static cycles find_cycles(const kg_paced_step *steps, int count) {
    cycles found = {.shortest = INFINITY, .least_long = INFINITY};
    for (int i = 0; i < count; i++) {
        found.shortest = fmin(found.shortest, steps[i].seconds);
        found.longest = fmax(found.longest, steps[i].seconds);
        found.mean += steps[i].seconds / count;
        found.is_held |= steps[i].frames > steps[i].pictures;
    }
    for (int i = 0; i < count; i++) {
        if (steps[i].seconds <= fmax(found.mean, UNEVEN * found.shortest))
            continue;
        found.latest = found.count++ ? found.latest : i;
        found.earliest = i;
        found.least_long = fmin(found.least_long, steps[i].seconds);
    }
    return found;
}

static double mean_seconds(const kg_paced_step *steps, int first, int end) {
    double seconds = 0, pictures = 0;
    for (int i = first; i < end; i++) {
        seconds += steps[i].seconds * steps[i].pictures;
        pictures += steps[i].pictures;
    }
    return seconds / pictures;
}

// The interval between pictures if they were taken evenly and stamped unevenly. Otherwise 0.
static double find_even_interval(const kg_pacing *pacing) {
    const kg_paced_step *steps = pacing->steps;
    int count = count_stretch(pacing);
    cycles found = find_cycles(steps, count);
    double evidence = evidence_of_evenness(steps, count), nominal = pacing->nominal;
    bool is_burst = count && found.shortest < fmin(BURST_SPACING, nominal / 4);
    if (!found.count) // No burst has ended yet, and the stated rate is all there is to go by.
        return is_burst && count < 8 && found.longest < fmin(0.004, nominal / 8) ? nominal : 0;
    bool ends_bursts =
        found.shortest < BURST_SPACING && found.longest > 8 * found.shortest && found.count > 1;
    if (evidence < 0 || (evidence == 0 && !ends_bursts))
        return 0;
    if (found.count == 1 && is_burst)
        return nominal;
    // One long step is no cycle, and a screen recording's are pauses. The short ones are right.
    bool are_pauses = !found.is_held && found.shortest >= BURST_SPACING &&
                      found.longest > 3 * found.shortest && found.longest > 2 * found.least_long;
    bool has_ended = found.count > 1 &&
                     found.latest > 2 * (found.earliest - found.latest) / (found.count - 1) + 1;
    // Holds differ by a frame or so. A far shorter one means that the holding is over.
    has_ended |= found.is_held && steps[0].seconds < found.least_long / 3.5 &&
                 found.longest < 2 * found.least_long;
    if (found.count > 1 && !are_pauses && !has_ended)
        return mean_seconds(steps, found.latest, found.earliest);
    bool is_long = found.latest == 0 && count > 1;
    return is_long ? fmin(steps[0].seconds, steps[1].seconds) : 0;
}

static bool catches_up(const kg_paced_step *step, const kg_paced_step *before) {
    return before->distance && step->distance > CATCHING_UP * before->distance;
}

static double judge_step(kg_pacing *pacing) {
    const kg_paced_step *step = pacing->steps;
    double even = find_even_interval(pacing);
    bool makes_up = pacing->count > 1 && step->seconds > UNEVEN * CATCHING_UP * even &&
                    step->distance > UNEVEN * CATCHING_UP * step[1].distance && step[1].distance;
    pacing->is_even = even > 0;
    return step->pictures * (even > 0 && !makes_up ? even : step->seconds);
}

// A picture that froze for longer than duplicates last: either all stood still, or frames were
// lost. In both cases the steps before it are no guide to those after.
static void resume(kg_pacing *pacing, kg_paced_step *step, double time) {
    int i = 0;
    while (i < pacing->count && !pacing->steps[i].distance)
        i++;
    double frozen = time - pacing->moving_time;
    if (i < pacing->count && frozen <= LONGEST_BURST && catches_up(step, &pacing->steps[i]) &&
        step->distance / frozen > 0.5 * pacing->steps[i].distance / pacing->steps[i].seconds)
        step->stamped = frozen;
    pacing->count = 0;
}

static void add_step(kg_pacing *pacing, const kg_motion_history *history, int64_t number,
                     double time) {
    int pictures = (int)fmin(fmax((double)(number - pacing->number), 1), 1 << 20);
    kg_paced_step step = {.stamped = time - pacing->step_time,
                          .distance = history->distance / (float)pictures,
                          .pictures = pictures,
                          .frames = pictures + pacing->repeats};
    if (history->repeats.follows_freeze)
        resume(pacing, &step, time);
    push(pacing, step);
    pacing->steps[0].seconds = without_rounding(pacing) / pictures;
    pacing->interval = judge_step(pacing);
}

// Rounding changes a stamp by less than this, so the next step is best guessed by the last.
static bool is_rounded(const kg_pacing *pacing) {
    const kg_paced_step *steps = pacing->steps;
    return pacing->count > 0 && fabs(steps->stamped - steps->seconds * steps->pictures) > EXACT;
}

void kg_pacing_add(kg_pacing *pacing, kg_motion *motion, const kg_motion_history *history,
                   int64_t number, double time) {
    bool repeats = motion->transition == KG_TRANSITION_DUPLICATE;
    if (motion->transition == KG_TRANSITION_START)
        *pacing = (kg_pacing){pacing->nominal, .interval = pacing->nominal};
    else if (!repeats)
        add_step(pacing, history, number, time);
    motion->interval = repeats ? time - pacing->time : pacing->interval;
    // Until the steps show otherwise, a repeat is taken for padding, which takes no time.
    bool pads = repeats && evidence_of_evenness(pacing->steps, pacing->count) >= 0;
    motion->next_interval = pads || pacing->is_even || is_rounded(pacing) ? pacing->interval : 0;
    pacing->repeats = repeats ? pacing->repeats + 1 : 0;
    pacing->step_time = repeats ? pacing->step_time : time;
    pacing->moving_time = history->distance > 0 ? time : pacing->moving_time;
    pacing->number = number;
    pacing->time = time;
}
