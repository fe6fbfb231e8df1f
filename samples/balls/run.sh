#!/bin/sh
# Trains the paper's model on a video of bouncing balls, and shows it beside the built-in predictor.
#
#     samples/balls/run.sh FOLDER [options of `kinegate train`]
#
# It writes FOLDER/balls.mp4: a video that was not learnt from, and then the same as each model
# predicts it six frames ahead. It needs ffmpeg. Set KINEGATE if kinegate is not on the PATH.
set -eu
folder=${1:?usage: $0 FOLDER [options of kinegate train]}
shift
kinegate=${KINEGATE:-kinegate}
recipe=$(dirname "$0")/recipe.yaml
mkdir -p "$folder/train"

# Where a ball is along one axis of a box from 0 to 1. Its speed drifts slowly through every value.
place() {
    echo "(0.14+0.72*abs(mod((N+$1)*$2+$3*sin((N+$1)/$4),2)-1))"
}

# A soft disc.
ball() {
    echo "exp(-pow((pow((X+0.5)/W-$1,2)+pow((Y+0.5)/H-$2,2))/0.0196,3))"
}

# Two balls, which pass through each other: the side in pixels, the first frame, the count, the file.
film() {
    first=$(ball "$(place "$2" 0.041 4.7 157)" "$(place "$2" 0.037 2.9 101)")
    second=$(ball "$(place "$2" 0.039 2.3 83)" "$(place "$2" 0.043 6.1 199)")
    ffmpeg -v error -y -nostdin -f lavfi -i "color=s=${1}x$1:r=25,format=gray,geq='255*max($first,$second)'" \
        -frames:v "$3" -pix_fmt yuv420p -f yuv4mpegpipe "file:$4"
}

film 20 0 8000 "$folder/train/balls.y4m"
film 200 20000 125 "$folder/unseen.y4m"
"$kinegate" train "$recipe" --data "$folder" -o "$folder/balls.safetensors" -y "$@"
"$kinegate" run "$folder/unseen.y4m" --horizon 6 --view prediction -o "$folder/sequence.y4m" -y \
    --predictor "$folder/balls.safetensors"
"$kinegate" run "$folder/unseen.y4m" --horizon 6 --view prediction -o "$folder/builtin.y4m" -y
ffmpeg -v error -y -nostdin -i "file:$folder/unseen.y4m" -i "file:$folder/sequence.y4m" \
    -i "file:$folder/builtin.y4m" -filter_complex "
        [0]pad=204:224:2:24:gray,drawtext=text=real:x=6:y=4:fontcolor=white[a];
        [1]pad=204:224:2:24:gray,drawtext=text=sequence model:x=6:y=4:fontcolor=white[b];
        [2]pad=204:224:2:24:gray,drawtext=text=built-in predictor:x=6:y=4:fontcolor=white[c];
        [a][b][c]hstack=3" "file:$folder/balls.mp4"
echo "Wrote $folder/balls.mp4"
